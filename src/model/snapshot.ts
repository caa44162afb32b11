import type { Resources } from "./resources.js";

export type Labels = Readonly<Record<string, string>>;

export interface Node {
  readonly id: string;
  /** What operators call it, where the id is opaque. */
  readonly name?: string | undefined;
  readonly capacity: Resources;
  /** Held by jobs that are not ours, or kept free as headroom. */
  readonly foreign: Resources;
  /** The part of `foreign` that an empty node has too: headroom, and jobs that run on every node. */
  readonly overhead?: Resources | undefined;
  /** It runs a job that an empty node would not. Needed only where such a job may hold no room. */
  readonly hasOtherJobs?: boolean | undefined;
  /** The nodes that are added and removed as one kind, where the cluster names them. */
  readonly group?: string | undefined;
  readonly labels: Labels;
  /** Whether it takes new workers. An ineligible node stops nobody. */
  readonly eligible: boolean;
  /** Its workers get pills. */
  readonly draining: boolean;
  /** How long until the drain's deadline, when the cluster stops whatever is still there. */
  readonly drainEndsInMs?: number | undefined;
  /** The most workers of all pools that it takes, draining ones included. */
  readonly maxWorkers?: number | undefined;
}

/** The part of `worker.yml` that sizes a pool. */
export interface Sizing {
  /** A node must carry all of these. */
  readonly nodeLabels: Labels;
  /** Tasks that one worker runs at once. */
  readonly concurrency: number;
  readonly min: number;
  /** `Infinity` when there is no limit. */
  readonly max: number;
  /** The most workers on one node, draining ones included. */
  readonly maxPerNode?: number | undefined;
  /** At least this many workers while the queue's figures are unknown. */
  readonly fallback: number;
  readonly weight: number;
  readonly startupMs: number;
  readonly taskTimeMs: number;
  /** Its wait target: tasks should start within this time. */
  readonly maxWaitMs?: number | undefined;
  /** Idle workers kept warm beyond what its tasks need. */
  readonly spare?: number | undefined;
  /** The team whose share it draws on. */
  readonly team?: string | undefined;
}

export const DEFAULT_SIZING: Sizing = {
  nodeLabels: {},
  concurrency: 1,
  min: 0,
  max: Number.POSITIVE_INFINITY,
  fallback: 0,
  weight: 1,
  startupMs: 20_000,
  taskTimeMs: 30_000,
};

/** The most workers that a pool's queue can give work to, or that its cluster admits. */
export interface WorkerCap {
  readonly workers: number;
  readonly byCluster?: boolean | undefined;
  /** A clause that names the limit. */
  readonly cause: string;
}

/** A pool as one iteration saw it. `startupMs` and `taskTimeMs` are estimates. */
export interface Pool extends Sizing {
  readonly name: string;
  readonly shape: Resources;
  /** Only these node ids, where the cluster limits the pool further than its labels do. */
  readonly allowedNodes?: readonly string[] | undefined;
  readonly interruptible: boolean;
  /** `null` is unknown, never zero. */
  readonly ready: number | null;
  /** The tasks that run. */
  readonly inFlight: number | null;
  /** Tasks that consumers hold and do not run, being prefetched or abandoned. They are no demand. */
  readonly withheld?: number | undefined;
  readonly cap?: WorkerCap | undefined;
  /** Why the figures are unknown. */
  readonly unknown?: string | undefined;
  /** Tasks a second. */
  readonly publishRate: number;
  /** The most tasks, ready and in flight, in the observed window. */
  readonly peak: number;
  /** How long it has had tasks and no launched worker. */
  readonly starvedForMs: number;
  /** Why it gets no new workers. */
  readonly excluded?: string | undefined;
  /** In error mode, and due one worker to see whether it has recovered. */
  readonly probe?: boolean | undefined;
  /** An operator holds it as it is. */
  readonly paused?: boolean | undefined;
  /** An operator has fixed its size. */
  readonly pinned?: number | undefined;
  /** Where `max` is only a passing hold on its growth: the workers that may run beyond it until they are replaced. */
  readonly surge?: number | undefined;
  /** Its task times vary so widely that an old task is likely to run on. */
  readonly uneven?: boolean | undefined;
  /** More workers than this brought no more throughput. */
  readonly saturatedAt?: number | undefined;
  /** Its backlog should be done within this time. */
  readonly dueInMs?: number | undefined;
  /** How long its oldest ready task has waited. */
  readonly oldestWaitMs?: number | undefined;
  /** For a wait target: the tasks a second to be ready for. It follows a rise sooner than `publishRate` does. */
  readonly arrivalRate?: number | undefined;
  /** For a wait target: the tasks that must run at once to start its recurring bursts before new workers can. */
  readonly burstTasks?: number | undefined;
  /** For a wait target: from a task's arrival until a worker started for it is up. It includes the start-up. */
  readonly reactionMs?: number | undefined;
}

/** `running` is idle or busy: the queue does not say which. */
export const WORKER_STATES = ["waiting", "starting", "idle", "busy", "running", "draining"] as const;
export type WorkerState = (typeof WORKER_STATES)[number];

export interface Worker {
  readonly id: string;
  readonly pool: string;
  readonly node: string;
  readonly state: WorkerState;
  /** As launched; its pool's shape may have changed since. */
  readonly shape: Resources;
  /** How long its current task has run: the work that a kill would lose. */
  readonly busyForMs?: number | undefined;
  readonly drainingForMs?: number | undefined;
  /** It came by a turn and has not finished a task yet. */
  readonly onTurn?: boolean | undefined;
  /** The cluster cannot stop this worker now. */
  readonly fixed?: boolean | undefined;
  /** It is draining, and a kill would not free its room any sooner. */
  readonly unkillable?: boolean | undefined;
  /** Why it must go whatever its pool needs: it is an orphan, or is being rolled. */
  readonly retire?: string | undefined;
}

export const GOALS = ["finish-together", "shortest-wait"] as const;
export type Goal = (typeof GOALS)[number];

export const SUPERVISORS = ["smart", "direct"] as const;
export type Supervisor = (typeof SUPERVISORS)[number];

/** Fractions of the usable cluster, measured by the resource of which the team uses the most. */
export interface Team {
  readonly name: string;
  /** Guaranteed while it has work. */
  readonly share: number;
  /** `Infinity` when there is no limit. */
  readonly max: number;
}

/** Another owner's job that the cluster cannot place for lack of room, and that our workers should give way to. */
export interface JobToYieldTo {
  /** Unique, and the same in every read. */
  readonly name: string;
  /** Of one instance. */
  readonly shape: Resources;
  /** The instances that wait. */
  readonly count: number;
  /** Unset: every node. */
  readonly allowedNodes?: readonly string[] | undefined;
  /** The most of the waiting instances that one node may take, where that is limited. */
  readonly maxPerNode?: number | undefined;
  /** Pools whose workers have too high a priority to give way to it. */
  readonly exceptPools?: readonly string[] | undefined;
}

/** The settings that a plan depends on. */
export interface Policy {
  readonly goal: Goal;
  readonly supervisor: Supervisor;
  readonly scaleAfterMs: number;
  /** `Infinity` for never. */
  readonly forceKillAfterMs: number;
  readonly teams?: readonly Team[] | undefined;
  /** Idle workers are moved so that whole nodes fall empty. */
  readonly consolidate?: boolean | undefined;
}

/** What a plan may do: everything, only what switches nothing busy, or only force kills. */
export const GATES = ["open", "grow-only", "closed"] as const;
export type Gate = (typeof GATES)[number];

/** All that the planner uses, so that any plan can be replayed from it. */
export interface Snapshot {
  readonly nodes: readonly Node[];
  readonly pools: readonly Pool[];
  readonly workers: readonly Worker[];
  /** The most urgent first. */
  readonly blocked?: readonly JobToYieldTo[] | undefined;
  readonly policy: Policy;
  readonly gate: Gate;
  /** Work that force kills may still waste. Negative when overdrawn; `Infinity` when unlimited. */
  readonly killBudgetMs: number;
}

export function hasLabels(labels: Labels, wanted: Labels): boolean {
  for (const key in wanted) if (labels[key] !== wanted[key]) return false;
  return true;
}
