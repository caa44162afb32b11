import { plus } from "../../src/model/resources.js";
import type { Node } from "../../src/model/snapshot.js";
import type { BlockedJob, ClusterState, ClusterWorker } from "../../src/ports/cluster.js";
import { type PoolEntry, type PoolSpec, queuesOf } from "../../src/ports/pool-spec.js";
import type { QueueFigures, QueueReading } from "../../src/ports/queues.js";
import { mergeReports } from "../../src/queues/pools/merge.js";
import type { WorldPool } from "./job.js";
import { type FaultPool, showsFailures } from "./setup.js";
import type { FaultWorld } from "./world.js";

/** The limits of what the scaler claims to withstand. */
const MOST_STALE_INTERVALS = 2;
const MOST_OMISSIONS_IN_A_ROW = 2;

/** The last few true values of something, from which a stale read is served. */
class RecentValues<T> {
  #values: { atMs: number; value: T }[] = [];

  constructor(private readonly world: FaultWorld) {}

  add(value: T): void {
    const { nowMs, setup } = this.world;
    const oldestMs = nowMs - MOST_STALE_INTERVALS * setup.settings.intervalMs;
    this.#values = [...this.#values.filter(({ atMs }) => atMs >= oldestMs), { atMs: nowMs, value }];
  }

  any(): T {
    return this.world.random.pick(this.#values).value;
  }
}

/** The world as its back ends report it: truly, or stale, partial, contradictory, nonsensical or not at all. */
export class Readings {
  readonly #states: RecentValues<ClusterState>;
  readonly #figures = new WeakMap<WorldPool, { past: RecentValues<QueueFigures>; resetAt: number }>();
  /** By worker id, how many reads in a row have left it out. */
  #omissions = new Map<string, number>();

  constructor(private readonly world: FaultWorld) {
    this.#states = new RecentValues(world);
  }

  pools(): PoolEntry[] {
    const { world } = this;
    if (world.happens("poolsUnreadable")) throw new Error("pools.dir is unreadable");
    if (world.happens("poolsVanish")) return [];
    return [...world.pools.values()]
      .filter(({ folderGone }) => !folderGone)
      .map(({ spec, invalid }) => ({
        name: spec.name,
        ...(invalid ? { excluded: "worker.yml is invalid" } : { spec }),
      }));
  }

  cluster(): ClusterState {
    const { world } = this;
    let state: ClusterState = { nodes: this.#trueNodes(), workers: this.#trueWorkers(), blocked: this.#blocked() };
    this.#states.add(state);
    if (world.happens("clusterErrors")) throw new Error("the cluster is down");
    if (world.happens("staleReads")) state = this.#states.any();
    if (world.happens("contradictoryReads")) state = { ...state, nodes: this.#states.any().nodes };
    if (world.chances.partialReads === 0) return state;
    return {
      ...state,
      nodes: state.nodes.filter(() => !world.happens("partialReads")),
      workers: this.#someOf(state.workers),
    };
  }

  queues(specs: readonly PoolSpec[]): Map<string, QueueReading> {
    const { world } = this;
    if (world.happens("queueErrors")) throw new Error("the broker is down");
    const allGone = world.happens("queuesVanish");
    const readings = new Map<string, QueueReading>();
    for (const { name } of specs) {
      const pool = world.pools.get(name);
      if (!pool || pool.queueGone || allGone)
        readings.set(name, { kind: "missing", cause: `there is no queue ${name}` });
      else if (pool.unknown) readings.set(name, { kind: "unknown", cause: "the source timed out" });
      else if (!world.happens("partialReads")) readings.set(name, this.#figuresOf(pool));
    }
    return readings;
  }

  #figuresOf(pool: WorldPool): QueueFigures {
    const { world } = this;
    const history = this.#figures.get(pool) ?? { past: new RecentValues<QueueFigures>(world), resetAt: 0 };
    this.#figures.set(pool, history);
    const reports = queuesOf(pool.spec).map((queue) => ({ reading: this.#shownOf(queue, pool.spec) }));
    let figures = mergeReports(pool.spec, reports) as QueueFigures;
    const { published, completed } = figures;
    if (world.happens("counterResets")) history.resetAt = completed ?? 0;
    if (history.resetAt > 0 && published !== undefined && completed !== undefined)
      figures = { ...figures, published: published - history.resetAt, completed: completed - history.resetAt };
    const { past } = history;
    past.add(figures);
    if (world.happens("staleReads")) figures = past.any();
    if (world.happens("contradictoryReads")) {
      figures = { ...figures, ready: past.any().ready, completed: past.any().completed, activity: past.any().activity };
    }
    if (!world.happens("nonsenseFigures")) return figures;
    const field = world.random.pick(["ready", "inFlight", "published", "completed"]);
    return { ...figures, [field]: world.random.pick([-1, Number.NaN, Number.POSITIVE_INFINITY]) };
  }

  /** As much of the truth as this kind of source tells. */
  #shownOf(queue: string, { queue: first, cap }: FaultPool): QueueFigures {
    const { setup, tasks, nowMs } = this.world;
    const { ready, inFlight, published, completed, activity, failures } = tasks.figures(queue, nowMs);
    const { view } = setup;
    const counts = showsFailures(setup);
    return {
      kind: "known",
      ready,
      inFlight: view === "ready-only" ? null : inFlight,
      published: counts ? published : undefined,
      completed: counts ? completed : undefined,
      activity: view === "activity" ? activity : undefined,
      cap: cap === undefined || queue !== first ? undefined : { tasks: cap, cause: "the queue limits its concurrency" },
      failures: counts ? failures && { ...failures, exact: failures.exact && view === "activity" } : undefined,
    };
  }

  #trueNodes(): Node[] {
    const { world } = this;
    const foreignJobs = [...world.jobs.values()].filter((job) => !job.ours && job.holdsRoom);
    const nodes: Node[] = [];
    for (const node of world.nodes.values()) {
      if (world.isDown(node)) continue;
      let { spec } = node;
      for (const job of foreignJobs) if (job.node === node) spec = { ...spec, foreign: plus(spec.foreign, job.shape) };
      nodes.push(spec);
    }
    return nodes;
  }

  #trueWorkers(): ClusterWorker[] {
    const workers: ClusterWorker[] = [];
    for (const job of this.world.jobs.values()) {
      if (!job.ours) continue;
      const { id, pool, node, phase, shape, revision, detail, signalledAtMs, index, preempted } = job;
      const { pills } = this.world.setup;
      const pilledAtMs = pills === "signal" ? undefined : signalledAtMs;
      const final = pills === "final" && {
        pillIsFinal: true,
        unkillable: (job.isLive && job.deadlineMs !== undefined) || undefined,
      };
      workers.push({
        id,
        pool: pool.spec.name,
        node: node.spec.id,
        phase,
        shape,
        revision,
        detail,
        pilledAtMs,
        index,
        preempted,
        ...final,
      });
    }
    return workers;
  }

  #blocked(): BlockedJob[] {
    return [...this.world.jobs.values()]
      .filter(({ isService, phase }) => isService && phase === "waiting")
      .map(({ id, shape, node }) => ({
        name: id,
        shape,
        count: 1,
        allowedNodes: [node.spec.id],
        priority: 0,
        isService: true,
      }));
  }

  #someOf(workers: readonly ClusterWorker[]): ClusterWorker[] {
    const before = this.#omissions;
    this.#omissions = new Map();
    return workers.filter(({ id }) => {
      const omitted = before.get(id) ?? 0;
      if (omitted === MOST_OMISSIONS_IN_A_ROW || !this.world.happens("partialReads")) return true;
      this.#omissions.set(id, omitted + 1);
      return false;
    });
  }
}
