import { fits, minus, sum } from "../../src/model/resources.js";
import { provingTimeMs } from "../../src/scaler/time.js";
import type { Job, WorldNode, WorldPool } from "./job.js";
import type { Judge } from "./judge.js";
import { showsFailures } from "./setup.js";
import type { FaultWorld } from "./world.js";

/** It looks this often, in ticks. */
const LOOK_EVERY = 5;
/** For readings to lag, and a decision to be carried out. */
const REACTION_MS = 45_000;
/** In proving times: a release holds growth back until its first worker, which may wait for a long task, has proved it. */
const RELEASE_SETTLES_IN = 6;
const LONGEST_TASK_MS = 3 * 60_000;
/** A pool has flapped once it has had unused workers stopped, beside its backlog, on this many occasions. */
const FLAPS = 5;
/** A release has shown its fault once its first worker has failed this many tasks, after as many had succeeded before. */
const CLEAR_FAILURES = 20;

class PoolRecord {
  revision = "v0";
  releasedAtMs = Number.NEGATIVE_INFINITY;
  hadBadRelease = false;
  /** The present release is bad and began beside sound old workers, with figures that can show it. */
  canBeJudged = false;
  shownAtMs: number | undefined;
  /** Since when it has had more tasks than workers, with room for another. */
  idleRoomSinceMs: number | undefined;
  flaps = 0;
}

/** In a calm world the scaler has no excuse: this judges whether it wastes room, workers or tasks. */
export class WasteJudge {
  readonly #records = new Map<WorldPool, PoolRecord>();
  readonly #seen = new WeakSet<Job>();
  readonly #stopped = new WeakSet<Job>();

  constructor(
    private readonly world: FaultWorld,
    private readonly judge: Judge,
  ) {}

  errorModeBegan(name: string): void {
    const pool = this.world.pools.get(name);
    if (!pool || pool.badRelease || this.#recordOf(pool).hadBadRelease) return;
    // Where a crash loses a task, or uses up the deliveries of its neighbours, error mode comes sooner on purpose.
    const harmsOthers = this.world.setup.source === "broker" && pool.spec.concurrency > 1;
    if (pool.spec.redelivers !== false && !harmsOthers && showsFailures(this.world.setup)) {
      this.judge.violated("bad-task", `${name} is in error mode, though its launch is sound`);
    }
  }

  tick(): void {
    const { nowMs, setup, pools } = this.world;
    for (const pool of pools.values()) this.#followRelease(pool, this.#recordOf(pool));
    if (nowMs % (LOOK_EVERY * setup.tickMs) !== 0) return;
    for (const pool of pools.values()) {
      if (pool.folderGone) continue;
      const record = this.#recordOf(pool);
      const workers = this.world.workersOf(pool.spec.name);
      const { ready } = this.world.tasks.figures(pool.spec.queue, nowMs);
      this.#judgeStartsAndStops(pool, record, workers, ready);
      this.#judgeRoom(pool, record, workers, ready);
      if (record.canBeJudged) this.#judgeRelease(record, workers);
    }
  }

  #recordOf(pool: WorldPool): PoolRecord {
    const record = this.#records.get(pool) ?? new PoolRecord();
    this.#records.set(pool, record);
    return record;
  }

  #followRelease(pool: WorldPool, record: PoolRecord): void {
    const { nowMs, tasks } = this.world;
    const { name, queue, launchRevision } = pool.spec;
    if (launchRevision === record.revision) return;
    const { completed = 0, ready } = tasks.figures(queue, nowMs);
    const hasOldWorkers = this.world.workersOf(name).filter(({ alive, pilled }) => alive && !pilled).length > 1;
    const hasBaseline = !record.hadBadRelease && completed >= CLEAR_FAILURES && ready >= CLEAR_FAILURES;
    record.canBeJudged = pool.badRelease === "fails" && showsFailures(this.world.setup) && hasOldWorkers && hasBaseline;
    record.hadBadRelease ||= pool.badRelease !== undefined;
    record.revision = launchRevision;
    record.releasedAtMs = nowMs;
    record.shownAtMs = undefined;
  }

  #judgeRelease(record: PoolRecord, workers: readonly Job[]): void {
    const { nowMs } = this.world;
    const [first, second] = workers.filter(({ revision, pilled }) => revision === record.revision && !pilled);
    if (first && first.tasksTaken >= CLEAR_FAILURES) record.shownAtMs ??= nowMs;
    if (record.shownAtMs === undefined) return;
    if (second)
      this.judge.violated("bad-release", `${second.id} is a second worker of a release that fails every task`);
    if (first && nowMs - record.shownAtMs > REACTION_MS) this.judge.violated("bad-release", `${first.id} still runs`);
  }

  #judgeStartsAndStops({ spec }: WorldPool, record: PoolRecord, workers: readonly Job[], ready: number): void {
    const staying = workers.filter(({ pilled }) => !pilled).length;
    const capped = Math.max(spec.min, Math.ceil((spec.cap ?? Number.POSITIVE_INFINITY) / spec.concurrency));
    let hasFlapped = false;
    for (const job of this.world.jobs.values()) {
      if (job.pool.spec.name !== spec.name) continue;
      if (!this.#seen.has(job)) {
        this.#seen.add(job);
        // An old worker may stay until its replacement is up.
        const peers = workers.filter(({ pilled, revision }) => !pilled && revision === job.revision).length;
        if (peers > capped + (spec.spare ?? 0)) this.judge.violated("cap", `${job.id} is more than its queue can use`);
      }
      const isStopped = job.pilled || job.phase === "stopping" || job.phase === "exited";
      if (!isStopped || this.#stopped.has(job)) continue;
      this.#stopped.add(job);
      hasFlapped ||= job.tasksTaken === 0 && ready > staying * spec.concurrency && job.revision === record.revision;
    }
    // A wait target may take room at once, from starting workers too.
    const mayBeOutranked = [...this.world.pools.values()].some((other) => other.spec.maxWaitMs !== undefined);
    if (hasFlapped && !record.hadBadRelease && !mayBeOutranked && ++record.flaps >= FLAPS) {
      this.judge.violated("flapping", `workers of ${spec.name} were stopped unused ${FLAPS} times, beside its backlog`);
    }
  }

  #judgeRoom(pool: WorldPool, record: PoolRecord, workers: readonly Job[], ready: number): void {
    const { nowMs, nodes, setup } = this.world;
    const { name, max, concurrency, cap = Number.POSITIVE_INFINITY, team } = pool.spec;
    const settlesInMs = RELEASE_SETTLES_IN * provingTimeMs(setup.settings) + LONGEST_TASK_MS;
    const isHeld = record.hadBadRelease || nowMs - record.releasedAtMs < settlesInMs;
    const hasTeamMax = setup.settings.teams?.some((one) => one.name === team && one.max < 1);
    const couldUse = Math.min(max, Math.ceil(Math.min(cap, ready) / concurrency));
    const hasIdleRoom =
      !isHeld &&
      !hasTeamMax &&
      !this.#hasPoison(pool) &&
      workers.length < couldUse &&
      [...nodes.values()].some((node) => this.#hasRoomFor(pool, node));
    record.idleRoomSinceMs = hasIdleRoom ? (record.idleRoomSinceMs ?? nowMs) : undefined;
    if (nowMs - (record.idleRoomSinceMs ?? nowMs) > setup.settings.scaleAfterMs + REACTION_MS) {
      this.judge.violated(
        "idle-room",
        `${name} has ${workers.length} workers for ${ready} ready tasks, beside free room`,
      );
    }
  }

  /** Its workers keep dying, and their room is free until each is replaced. */
  #hasPoison({ spec }: WorldPool): boolean {
    const { unfinished, givenUp } = this.world.tasks;
    return [...unfinished, ...givenUp].some(([task, { isPoison }]) => isPoison && task.startsWith(`${spec.queue}.`));
  }

  /** The room of a node that drains workers may be kept for a larger one. */
  #hasRoomFor(pool: WorldPool, node: WorldNode): boolean {
    const jobs = [...this.world.jobs.values()].filter((job) => job.node === node && (job.isLive || job.holdsRoom));
    const own = jobs.filter((job) => job.pool === pool).length;
    if (jobs.some(({ pilled }) => pilled) || own >= (pool.spec.maxPerNode ?? own + 1)) return false;
    return fits(pool.spec.shape, minus(node.spec.capacity, sum(jobs.map(({ shape }) => shape))));
  }
}
