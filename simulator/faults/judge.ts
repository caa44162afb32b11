import type { Plan } from "../../src/model/plan.js";
import { fits, sum, times } from "../../src/model/resources.js";
import { hasLabels } from "../../src/model/snapshot.js";
import type { ClusterState, ClusterWorker } from "../../src/ports/cluster.js";
import { queuesOf } from "../../src/ports/pool-spec.js";
import type { QueueFigures, QueueReading } from "../../src/ports/queues.js";
import type { StoredState } from "../../src/scaler/state/stored-state.js";
import type { Job, WorldPool } from "./job.js";
import type { FaultWorld } from "./world.js";

export type Invariant =
  | "task-lost"
  | "result-twice"
  | "foreign-job"
  | "busy-kill"
  | "max"
  | "index"
  | "max-per-node"
  | "placement"
  | "team-max"
  | "team-share"
  | "blocked-job"
  | "bad-task"
  | "bad-release"
  | "idle-room"
  | "cap"
  | "flapping"
  | "blind-shrink"
  | "lease"
  | "state"
  | "not-quiet"
  | "crash";

export class Violation extends Error {
  constructor(
    readonly invariant: Invariant,
    readonly atMs: number,
    detail: string,
  ) {
    super(`${invariant} at ${atMs / 1000}s: ${detail}`);
  }
}

/** What the back ends last told one daemon. */
export class LastReadings {
  cluster: ClusterState = { nodes: [], workers: [] };
  queues: ReadonlyMap<string, QueueReading> = new Map();

  isDraining(nodeId: string): boolean {
    return this.cluster.nodes.some(({ id, draining }) => id === nodeId && draining);
  }

  figures(pool: string): QueueFigures | undefined {
    const reading = this.queues.get(pool);
    if (reading?.kind !== "known") return undefined;
    const { ready, inFlight, published, completed } = reading;
    return [ready, inFlight, published, completed].every((n) => Number.isFinite(n ?? 0) && (n ?? 0) >= 0)
      ? reading
      : undefined;
  }
}

/** A worker that has been up for less than this may not have shown in any reading yet. */
const UNSEEN_FOR_MS = 30_000;
/** After a jump of the clock, each reading of the state may shorten a pill's wait by this much. */
const RESTART_ALLOWANCE_MS = 2 * 60_000;

/** What has been decided for a job. */
interface StopDecision {
  readonly atMs: number;
  readonly stateReads: number;
  mayBeKilled?: boolean;
  isStored?: boolean;
  /** Its final pill stood in for a force kill that was due then, and cannot be taken back. */
  limitAtMs?: number;
}

/**
 * Checks the invariants against the world and against what the back ends reported. Of the scaler's own account it uses
 * only when a stop was decided and stored, never why.
 */
export class Judge {
  /** The first one. */
  violation: Violation | undefined;
  lastWriteAtMs = 0;
  /** Since the faults began. Some promises hold only with the state or the clock intact. */
  stateDamaged = false;
  clockJumped = false;
  /** Pools that an operator has pinned, and since when a pool's own folder or queue may have been gone. */
  readonly pinned = new Set<WorldPool>();
  readonly goneSinceMs = new WeakMap<WorldPool, number>();

  readonly #decisions = new WeakMap<Job, StopDecision>();
  /** Decisions on ids that no job has had yet. A start that timed out may still arrive. */
  #pending = new Map<string, StopDecision>();
  readonly #servedAtMs = new WeakMap<WorldPool, number>();
  /** When each last had a task. A stream may read empty, and is still owed its first worker. */
  readonly #hadTasksAtMs = new WeakMap<WorldPool, number>();
  #stateReads = 0;

  constructor(private readonly world: FaultWorld) {}

  violated(invariant: Invariant, detail: string): void {
    this.violation ??= new Violation(invariant, this.world.nowMs, detail);
  }

  tick(): void {
    const { jobs, pools, tasks, nowMs } = this.world;
    for (const pool of pools.values()) if (this.#hasTasks(pool)) this.#hadTasksAtMs.set(pool, nowMs);
    for (const job of jobs.values()) {
      const serves = job.ours && job.phase === "running" && job.isReachable && nowMs - job.upAtMs >= UNSEEN_FOR_MS;
      if (serves && !this.#decisions.has(job)) this.#servedAtMs.set(job.pool, nowMs);
    }
    if (tasks.acceptedTwice.length > 0) this.violated("result-twice", `task ${tasks.acceptedTwice[0]} has two results`);
  }

  written(what: string, holdsLease: boolean): void {
    this.lastWriteAtMs = this.world.nowMs;
    if (!holdsLease) this.violated("lease", `a daemon without the lease sent: ${what}`);
  }

  touched({ id, ours }: Job): void {
    if (!ours) this.violated("foreign-job", `${id} is not ours`);
  }

  started(job: Job): void {
    const pending = this.#pending.get(job.id);
    if (pending) this.#decisions.set(job, pending);
    const { name, max, maxPerNode, nodeLabels } = job.pool.spec;
    const { id: node, labels, capacity } = job.node.spec;
    if (!hasLabels(labels, nodeLabels) || !fits(job.shape, capacity))
      this.violated("placement", `${node} can never run ${job.id}`);
    if (this.stateDamaged) return;
    const workers = this.world.workersOf(name);
    if (workers.length > max) this.violated("max", `${job.id} is worker ${workers.length}, and max is ${max}`);
    const neighbours = workers.filter((other) => other.node === job.node).length;
    if (neighbours > (maxPerNode ?? neighbours))
      this.violated("max-per-node", `${job.id} is worker ${neighbours} there`);
    this.#checkTeam(job);
    const twin = workers.find((other) => other !== job && other.index === job.index);
    if (twin) this.violated("index", `${job.id} and ${twin.id} both have the index ${job.index}`);
  }

  stateRead(): void {
    this.#stateReads++;
  }

  stored({ workers = [] }: Partial<StoredState>): void {
    for (const { id, pill } of workers) if (pill) this.#decision(id).isStored = true;
  }

  pilled(job: Job, limitMs: number): void {
    const decision = this.#decisions.get(job);
    if (!decision?.isStored) this.violated("state", `the pill of ${job.id} was sent, and not stored`);
    const limitAtMs = this.world.nowMs + limitMs;
    if (decision && this.#mayKill(job, limitAtMs)) decision.limitAtMs ??= limitAtMs;
  }

  planned({ stop }: Plan, lastRead: LastReadings): void {
    for (const { worker } of stop) this.#decision(worker);
    for (const { worker, how } of stop) {
      const job = this.world.jobs.get(worker);
      if (how === "kill" && (!job || this.#mayKill(job))) this.#decision(worker).mayBeKilled = true;
      if (job?.phase === "running" && !lastRead.figures(job.pool.spec.name) && !this.#mayStopBlindly(job, lastRead)) {
        this.violated("blind-shrink", `${worker} is stopped while its pool's figures are missing`);
      }
    }
  }

  /** The scaler ends a job, or takes its tasks away. */
  interrupted(job: Job, how: string): void {
    if (job.work.length === 0) return;
    const decision = this.#decisions.get(job);
    if (decision?.mayBeKilled || (decision && this.#isOverdue(decision))) return;
    this.violated(job.pool.spec.redelivers === false ? "task-lost" : "busy-kill", `${job.id} was ${how} while busy`);
  }

  #checkTeam({ id, pool }: Job): void {
    const { setup, jobs, nodes } = this.world;
    const team = setup.settings.teams?.find(({ name }) => name === pool.spec.team);
    if (!team || team.max >= 1) return;
    const own = [...jobs.values()].filter((job) => job.ours && job.isLive && job.pool.spec.team === team.name);
    const allowed = times(sum([...nodes.values()].map(({ spec }) => spec.capacity)), team.max);
    if (!fits(sum(own.map(({ shape }) => shape)), allowed))
      this.violated("team-max", `${id} is too much for ${team.name}`);
  }

  #decision(id: string): StopDecision {
    const job = this.world.jobs.get(id);
    const { nowMs } = this.world;
    const decision = (job ? this.#decisions.get(job) : this.#pending.get(id)) ?? {
      atMs: nowMs,
      stateReads: this.#stateReads,
    };
    if (job) this.#decisions.set(job, decision);
    else this.#pending = new Map([...this.#pending].slice(-100)).set(id, decision);
    return decision;
  }

  /** By `direct`, or by the force-kill rule. */
  #mayKill({ pool }: Job, atMs = this.world.nowMs): boolean {
    const { pools, setup } = this.world;
    const { supervisor, forceKillAfterMs } = setup.settings;
    if (!(pool.spec.interruptible ?? pool.spec.redelivers ?? true)) return false;
    const starves = (other: WorldPool): boolean =>
      other !== pool && atMs - (this.#servedAtMs.get(other) ?? 0) >= forceKillAfterMs && this.#hasTasks(other);
    return supervisor === "direct" || [...pools.values()].some(starves);
  }

  #hasTasks({ spec }: WorldPool): boolean {
    const { ready, inFlight } = this.world.figuresOf(queuesOf(spec));
    return ready + inFlight > 0;
  }

  #isOverdue({ atMs, stateReads, limitAtMs }: StopDecision): boolean {
    if (limitAtMs !== undefined && this.world.nowMs >= limitAtMs) return true;
    const allowanceMs = this.clockJumped ? (this.#stateReads - stateReads) * RESTART_ALLOWANCE_MS : 0;
    return this.world.nowMs - atMs + allowanceMs >= this.world.setup.settings.maxDurationMs;
  }

  /** A held pool loses a worker only to a drain, a pin, being an orphan, or another pool's first worker. */
  #mayStopBlindly({ id, pool, node }: Job, lastRead: LastReadings): boolean {
    const { nowMs, pools, setup } = this.world;
    const isPlaced = lastRead.cluster.workers.some((worker) => worker.id === id && worker.phase !== "waiting");
    const isOrphan = nowMs - (this.goneSinceMs.get(pool) ?? nowMs) >= setup.settings.scaleAfterMs;
    if (lastRead.isDraining(node.spec.id) || !isPlaced || isOrphan || this.pinned.has(pool)) return true;
    return [...pools.values()].some((other) => this.#lacksFirstWorker(other, lastRead));
  }

  #lacksFirstWorker(pool: WorldPool, lastRead: LastReadings): boolean {
    const { nowMs, setup } = this.world;
    const figures = lastRead.figures(pool.spec.name);
    const quietMs = nowMs - (this.#hadTasksAtMs.get(pool) ?? Number.NEGATIVE_INFINITY);
    const mayBeStream = quietMs <= setup.settings.observeWindowMs + UNSEEN_FOR_MS;
    const hasTasks = figures !== undefined && (figures.ready + (figures.inFlight ?? 1) > 0 || mayBeStream);
    const isStaying = ({ id, phase, node }: ClusterWorker): boolean => {
      const job = this.world.jobs.get(id);
      return (
        phase === "running" &&
        !lastRead.isDraining(node) &&
        job?.pool === pool &&
        job.isLive &&
        !this.#decisions.has(job)
      );
    };
    return (hasTasks || this.pinned.has(pool)) && !lastRead.cluster.workers.some(isStaying);
  }
}
