// Every constant of the planner, with what it trades. `npm run bench -- quality` measures the effect of a change.

// Demand

/** A batch aims to be done in this part of the time until it is due. Lower is safer, and takes more from others. */
export const DUE_MARGIN = 0.9;
/** A stream's measured rate is multiplied by this before a pool is judged to keep up. Higher starts more workers. */
export const STREAM_MARGIN = 1.2;
/** No worker is started for a backlog that is gone within this part of a start-up. Lower starts more workers. */
export const OUTRUN_PART_OF_STARTUP = 0.5;
/** A worker that its pool's stream would keep busy for less than this part of its time is spare. Higher frees more room. */
export const LEAST_USEFUL_LOAD = 0.25;
/** In a pool of uneven tasks, one is overdue this long after the usual time. Lower gives up on draining room sooner. */
export const OVERDUE_AFTER_MS = 5 * 60_000;
/** A worker waits for its replacement only while a drain's deadline is this many task times away. Lower risks its task. */
export const DRAIN_TASK_TIMES = 3;
/** With `force-kill-after=never`, a starved pool takes its turn after this many `scale-after`. Lower switches more. */
export const TURN_AFTER_SCALE_AFTERS = 2;

// Wait targets. `npm run bench -- waits` measures the effect of a change.

export const WAIT_TARGET = {
  /** A backlog aims to have started in this part of `maxWait`. Lower is safer, and takes more from others. */
  aim: 0.8,
  /** A stream is sized so that this share of its tasks would be late, were its rate known. Lower idles more workers. */
  lateShare: 0.005,
  /** A late backlog is worked off in this part of the time that new workers take to come. Lower overshoots more. */
  catchUp: 0.5,
  /** A stream keeps this many standard deviations of its load beyond what it asks for. Lower restarts more workers. */
  keepDeviations: 0.3,
  /** Room that comes this soon is taken without asking whether the need will last, as a rising load is underestimated. */
  soonMs: 5 * 60_000,
} as const;

// Teams

/** A share counts as reaching a worker that it misses by this part of one, so that 33% of 12 workers is 4. */
export const SHARE_ROUNDING = 0.1;
/** Within a team, a worker moves to another pool only if it is worth this much more there. Lower restarts more. */
export const TEAM_SWITCH_MARGIN = 0.3;

// Value

/** A stream is assumed to last this long, so that a pool which cannot keep up still has a finite completion time. */
export const STREAM_HORIZON_MS = 3_600_000;
/**
 * Value goes with this power of completion time. A higher one holds completion times closer together; a lower one packs
 * the nodes more tightly, and for `shortest-wait` favours small workers more.
 */
export const VALUE_POWER = { "finish-together": 1, "shortest-wait": 0.7 } as const;
/** A pool that only a part of the cluster can host counts as that much slower, up to this. Higher favours it more. */
export const MOST_SCARCITY = 4;
/** The nodes × pools from which that part is worked out; beyond this, from a sample. Higher is slower. */
export const SCARCITY_SAMPLE = 1_000_000;
/** A pool's last tasks end about this many task times after its queue is empty. Higher serves slow pools earlier. */
export const TAIL_TASK_TIMES = 3;
/** More workers cannot help a late pool of long tasks, so a task's time beyond `LONG_TASK_MS` counts this much extra. */
export const LONG_TAIL_TASK_TIMES = 4;
export const LONG_TASK_MS = 60_000;

// The cost of stopping a worker

/** Running workers are switched only for this much in completion time. Lower balances better, and restarts more. */
export const SWITCH_MARGIN = 0.07;
/** A worker that holds no room yet costs nothing to replace; this only keeps near ties from changing the plan. */
export const REPLAN_MARGIN = 0.01;
/** How much a pool misses a worker that a guarantee takes. Wider gaps spare busy pools, and stop more workers. */
export const MISSED = { spare: 0.015, needed: 0.15, guaranteed: 10 } as const;
/** What each step of `stopRank` takes off an exchange's score. Higher prefers idle victims to a better packing. */
export const STOP_RANK_PENALTY = 0.01;
/** What a kill costs besides the work that it loses. Higher prefers fewer kills to less lost work. */
export const KILL_COST_MS = 1000;
/** The same for a worker that is leaving anyway, which is the lesser loss. */
export const LEAVING_KILL_COST_MS = 900;

// Search

/** About the most workers that one plan tries to move for `scaling.consolidate`. More empties nodes sooner. */
export const CONSOLIDATED_PER_PLAN = 200;
/** How much a snug fit counts beside a similar shape. Higher keeps whole nodes free, and strands more on the others. */
export const SNUGNESS_WEIGHT = 2;
/** Every round raises the plan's value, so the search ends by itself; this only bounds its time. */
export const MAX_ROUNDS = 40;
/** How many nodes are tried for moving other pools' only workers out of the way. More finds rarer fits, slowly. */
export const RELOCATION_TRIES = 8;
/** A node counts as lacking at least this part of a worker, so that the price of its room still ranks it. */
export const LEAST_LACK = 0.01;
/** A plan that switches many workers lowers the margin by this for one round. Lower needs more rounds to settle. */
export const SETTLING_SLACK = 0.03;
export const MANY_SWITCHES = 500;

/** Higher figures choose nodes better, slowly. None of them keeps a node from being found. */
export const SHORTLIST = {
  /** The nodes that the searches of one phase compare between them, and that each compares at least. */
  nodesCompared: 2500,
  leastBreadth: 16,
  /** A list this short is ranked for every choice. */
  alwaysRanked: 24,
  /** The nodes at the top of a list that are compared between rankings. */
  finds: 2,
} as const;

/** Higher figures pack free room better, slowly. */
export const FREE_ROOM = {
  /** The nodes that are compared for one worker. */
  nodesCompared: 64,
  /** Those are each kind's most similar ones while nodes × kinds is at most this, and else the first with room. */
  mostSorted: 500_000,
} as const;

/** How many steps these count as, by how long they take beside one look at a worker. */
export const STEPS = { tryNode: 30, askPolicy: 4, priceKill: 20, place: 100 } as const;

/** The steps of one plan, by stage. Higher finishes larger plans at once, and keeps the daemon from its lease longer. */
export const STEP_LIMITS = { forceKill: 3e6, moveWaiting: 2e6, guarantees: 12e6, fill: 20e6, exchange: 15e6 } as const;
