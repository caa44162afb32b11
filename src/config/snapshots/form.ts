import type { Plan } from "../../model/plan.js";
import type { Resources } from "../../model/resources.js";
import type { Node, Pool, Snapshot, Worker } from "../../model/snapshot.js";
import { exactDuration } from "../../model/units.js";
import { teamSettings } from "../settings/teams.js";

const resourcesForm = ({ cpu, memoryMb, gpu }: Resources) => ({ cpu, memory: memoryMb, gpu });
const durationForm = (ms: number | undefined) => (ms === undefined ? undefined : exactDuration(ms));

function nodeForm(node: Node) {
  const { id, name, group, capacity, foreign, overhead, labels, eligible, draining, drainEndsInMs, maxWorkers } = node;
  return {
    ...{ id, name, ...resourcesForm(capacity) },
    foreign: resourcesForm(foreign),
    overhead: overhead && resourcesForm(overhead),
    hasOtherJobs: node.hasOtherJobs,
    ...{ group, labels, eligible, draining, maxWorkers },
    drainEndsIn: durationForm(drainEndsInMs),
  };
}

function poolForm(pool: Pool) {
  const { name, allowedNodes, concurrency, min, fallback, weight, interruptible } = pool;
  const { ready, inFlight, unknown, publishRate, peak, excluded, probe, paused, pinned, saturatedAt, uneven } = pool;
  return {
    name,
    ...resourcesForm(pool.shape),
    nodes: pool.nodeLabels,
    ...{ allowedNodes, concurrency, min, max: Number.isFinite(pool.max) ? pool.max : undefined, fallback, weight },
    ...{ maxPerNode: pool.maxPerNode, surge: pool.surge },
    startup: exactDuration(pool.startupMs),
    taskTime: exactDuration(pool.taskTimeMs),
    ...{ interruptible, ready },
    // As brokers count them.
    inFlight: inFlight === null ? null : inFlight + (pool.withheld ?? 0),
    ...{ withheld: pool.withheld, cap: pool.cap, unknown, publishRate, peak },
    starvedFor: exactDuration(pool.starvedForMs),
    ...{ excluded, probe, paused, pinned, saturatedAt, uneven },
    dueIn: durationForm(pool.dueInMs),
    maxWait: durationForm(pool.maxWaitMs),
    ...{ spare: pool.spare, team: pool.team, arrivalRate: pool.arrivalRate, burstTasks: pool.burstTasks },
    oldestWait: durationForm(pool.oldestWaitMs),
    reaction: durationForm(pool.reactionMs),
  };
}

function workerForm(worker: Worker) {
  const { id, pool, node, state, onTurn, fixed, unkillable, retire } = worker;
  return {
    ...{ id, pool, node, state },
    ...resourcesForm(worker.shape),
    busyFor: durationForm(worker.busyForMs),
    drainingFor: durationForm(worker.drainingForMs),
    ...{ onTurn, fixed, unkillable, retire },
  };
}

/** A snapshot as it is printed and served. As JSON it reads back as exactly the same snapshot. */
export function snapshotForm({ nodes, pools, workers, blocked, policy, gate, killBudgetMs }: Snapshot) {
  const orWord = (ms: number, word: string): string => (Number.isFinite(ms) ? exactDuration(ms) : word);
  return {
    version: 1,
    nodes: nodes.map(nodeForm),
    pools: pools.map(poolForm),
    workers: workers.map(workerForm),
    blocked: blocked?.map(({ shape, ...job }) => ({ ...job, ...resourcesForm(shape) })),
    settings: {
      "scaling.goal": policy.goal,
      "scaling.supervisor": policy.supervisor,
      "scaling.scale-after": exactDuration(policy.scaleAfterMs),
      "scaling.force-kill-after": orWord(policy.forceKillAfterMs, "never"),
      ...(policy.consolidate && { "scaling.consolidate": "true" }),
      ...teamSettings(policy.teams),
    },
    gate,
    killBudget: orWord(killBudgetMs, "unlimited"),
  };
}

/** A plan as `--json` prints it. */
export function planForm({ outcomes, partial, start, stop, blocked }: Plan) {
  return {
    targets: Object.fromEntries(outcomes.map(({ pool, target }) => [pool, target])),
    start,
    stop,
    outcomes,
    partial,
    blocked,
  };
}
