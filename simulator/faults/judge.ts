import type { Plan } from "../../src/model/plan.js";
import type { ClusterState, ClusterWorker } from "../../src/ports/cluster.js";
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
export class Told {
  cluster: ClusterState = { nodes: [], workers: [] };
  queues: ReadonlyMap<string, QueueReading> = new Map();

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
interface Sentence {
  readonly atMs: number;
  readonly stateReads: number;
  mayBeKilled?: boolean;
  isStored?: boolean;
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

  readonly #sentences = new WeakMap<Job, Sentence>();
  /** Sentences on ids that no job has had yet. A start that timed out may still arrive. */
  #pending = new Map<string, Sentence>();
  readonly #servedAtMs = new WeakMap<WorldPool, number>();
  #stateReads = 0;

  constructor(private readonly world: FaultWorld) {}

  violated(invariant: Invariant, detail: string): void {
    this.violation ??= new Violation(invariant, this.world.nowMs, detail);
  }

  tick(): void {
    const { jobs, tasks, nowMs } = this.world;
    for (const job of jobs.values()) {
      const serves = job.ours && job.phase === "running" && job.isReachable && nowMs - job.upAtMs >= UNSEEN_FOR_MS;
      if (serves && !this.#sentences.has(job)) this.#servedAtMs.set(job.pool, nowMs);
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
    if (pending) this.#sentences.set(job, pending);
    const { name, max } = job.pool.spec;
    const count = this.world.workersOf(name).length;
    if (count > max && !this.stateDamaged) this.violated("max", `${job.id} is worker ${count}, and max is ${max}`);
  }

  stateRead(): void {
    this.#stateReads++;
  }

  stored(state: object): void {
    for (const { id, pill } of (state as StoredState).workers) if (pill) this.#sentence(id).isStored = true;
  }

  pilled(job: Job): void {
    if (!this.#sentences.get(job)?.isStored) this.violated("state", `the pill of ${job.id} was sent, and not stored`);
  }

  planned({ stop }: Plan, told: Told): void {
    for (const { worker } of stop) this.#sentence(worker);
    for (const { worker, how } of stop) {
      const job = this.world.jobs.get(worker);
      if (how === "kill" && (!job || this.#mayKill(job))) this.#sentence(worker).mayBeKilled = true;
      if (job?.phase === "running" && !told.figures(job.pool.spec.name) && !this.#mayStopBlindly(job, told)) {
        this.violated("blind-shrink", `${worker} is stopped while its pool's figures are missing`);
      }
    }
  }

  /** The scaler ends a job, or takes its tasks away. */
  interrupted(job: Job, how: string): void {
    if (job.work.length === 0) return;
    const sentence = this.#sentences.get(job);
    if (sentence?.mayBeKilled || (sentence && this.#isOverdue(sentence))) return;
    this.violated(job.pool.spec.redelivers === false ? "task-lost" : "busy-kill", `${job.id} was ${how} while busy`);
  }

  #sentence(id: string): Sentence {
    const job = this.world.jobs.get(id);
    const { nowMs } = this.world;
    const sentence = (job ? this.#sentences.get(job) : this.#pending.get(id)) ?? {
      atMs: nowMs,
      stateReads: this.#stateReads,
    };
    if (job) this.#sentences.set(job, sentence);
    else this.#pending = new Map([...this.#pending].slice(-100)).set(id, sentence);
    return sentence;
  }

  /** By `direct`, or by the force-kill rule. */
  #mayKill({ pool }: Job): boolean {
    const { nowMs, pools, setup } = this.world;
    const { supervisor, forceKillAfterMs } = setup.settings;
    if (!(pool.spec.interruptible ?? pool.spec.redelivers ?? true)) return false;
    const starves = (other: WorldPool): boolean =>
      other !== pool && nowMs - (this.#servedAtMs.get(other) ?? 0) >= forceKillAfterMs && this.#hasTasks(other);
    return supervisor === "direct" || [...pools.values()].some(starves);
  }

  #hasTasks({ spec }: WorldPool): boolean {
    const { ready, inFlight } = this.world.tasks.figures(spec.queue, this.world.nowMs);
    return ready + (inFlight ?? 0) > 0;
  }

  #isOverdue({ atMs, stateReads }: Sentence): boolean {
    const allowanceMs = this.clockJumped ? (this.#stateReads - stateReads) * RESTART_ALLOWANCE_MS : 0;
    return this.world.nowMs - atMs + allowanceMs >= this.world.setup.settings.maxDurationMs;
  }

  /** A held pool loses a worker only to a drain, a pin, being an orphan, or another pool's first worker. */
  #mayStopBlindly({ id, pool, node }: Job, told: Told): boolean {
    const { nowMs, pools, setup } = this.world;
    const isDraining = (nodeId: string): boolean => told.cluster.nodes.some((n) => n.id === nodeId && n.draining);
    const isPlaced = told.cluster.workers.some((worker) => worker.id === id && worker.phase !== "waiting");
    const isOrphan = nowMs - (this.goneSinceMs.get(pool) ?? nowMs) >= setup.settings.scaleAfterMs;
    if (isDraining(node.spec.id) || !isPlaced || isOrphan || this.pinned.has(pool)) return true;
    return [...pools.values()].some((other) => this.#lacksFirstWorker(other, told));
  }

  #lacksFirstWorker(pool: WorldPool, told: Told): boolean {
    const figures = told.figures(pool.spec.name);
    const hasTasks = figures !== undefined && figures.ready + (figures.inFlight ?? 1) > 0;
    const isStaying = ({ id, phase }: ClusterWorker): boolean => {
      const job = this.world.jobs.get(id);
      return phase === "running" && job?.pool === pool && job.isLive && !this.#sentences.has(job);
    };
    return (hasTasks || this.pinned.has(pool)) && !told.cluster.workers.some(isStaying);
  }
}
