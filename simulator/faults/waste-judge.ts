import { fits, minus, sum } from "../../src/model/resources.js";
import { queuesOf } from "../../src/ports/pool-spec.js";
import type { Job, WorldNode, WorldPool } from "./job.js";
import type { Judge } from "./judge.js";
import { CLEAR_FAILURES, PoolHistories, type PoolHistory, REACTION_MS } from "./pool-history.js";
import { PromiseJudge } from "./promise-judge.js";
import { showsFailures } from "./setup.js";
import type { FaultWorld } from "./world.js";

/** It looks this often, in ticks. */
const LOOK_EVERY = 5;
/** A pool has flapped once it has had unused workers stopped, beside its backlog, on this many occasions. */
const FLAPS = 5;

/** In a calm world the scaler has no excuse: this judges whether it wastes room, workers or tasks. */
export class WasteJudge {
  readonly #histories: PoolHistories;
  readonly #promises: PromiseJudge;
  readonly #seen = new WeakSet<Job>();
  readonly #stopped = new WeakSet<Job>();

  constructor(
    private readonly world: FaultWorld,
    private readonly judge: Judge,
  ) {
    this.#histories = new PoolHistories(world);
    this.#promises = new PromiseJudge(world, judge, this.#histories);
  }

  errorModeBegan(name: string): void {
    const pool = this.world.pools.get(name);
    if (!pool || pool.badRelease || this.#histories.of(pool).hadBadRelease) return;
    // Where a crash loses a task, or uses up the deliveries of its neighbours, error mode comes sooner on purpose.
    const harmsOthers = this.world.setup.source === "broker" && pool.spec.concurrency > 1;
    // So it does where the bad tasks are a third of the queue, since a bad launch must be stopped before it fails more.
    const { ready, inFlight } = this.world.figuresOf(queuesOf(pool.spec));
    const areFew = 3 * this.world.tasks.poisonIn(queuesOf(pool.spec)) < ready + inFlight || ready + inFlight <= 3;
    if (pool.spec.redelivers !== false && !harmsOthers && areFew && showsFailures(this.world.setup)) {
      this.judge.violated("bad-task", `${name} is in error mode, though its launch is sound`);
    }
  }

  tick(): void {
    const { nowMs, setup, pools } = this.world;
    const everyMs = LOOK_EVERY * setup.tickMs;
    this.#histories.followReleases();
    if (nowMs % everyMs !== 0) return;
    for (const pool of pools.values()) {
      if (pool.folderGone) continue;
      const history = this.#histories.of(pool);
      const workers = this.world.workersOf(pool.spec.name);
      this.#judgeStartsAndStops(pool, history, workers);
      this.#judgeRoom(pool, history);
      if (history.canBeJudged) this.#judgeRelease(history, workers);
    }
    this.#promises.look(everyMs);
  }

  #judgeRelease(history: PoolHistory, workers: readonly Job[]): void {
    const { nowMs } = this.world;
    const [first, second] = workers.filter(({ revision, pilled }) => revision === history.revision && !pilled);
    if (first && first.tasksTaken >= CLEAR_FAILURES) history.shownAtMs ??= nowMs;
    if (history.shownAtMs === undefined) return;
    if (!history.hadSecondTrial && workers.every(({ pilled }) => pilled)) {
      [history.hadSecondTrial, history.shownAtMs] = [true, undefined];
      return;
    }
    if (second)
      this.judge.violated("bad-release", `${second.id} is a second worker of a release that fails every task`);
    if (first && nowMs - history.shownAtMs > REACTION_MS) this.judge.violated("bad-release", `${first.id} still runs`);
  }

  #judgeStartsAndStops(pool: WorldPool, history: PoolHistory, workers: readonly Job[]): void {
    const { spec } = pool;
    const { ready } = this.world.figuresOf(queuesOf(spec));
    if (ready === 0) history.emptyAtMs = this.world.nowMs;
    const staying = workers.filter(({ pilled }) => !pilled).length;
    let hasFlapped = false;
    for (const job of this.world.jobs.values()) {
      if (job.pool !== pool || !job.ours) continue;
      if (!this.#seen.has(job)) this.#judgeCap(job, workers, history);
      this.#seen.add(job);
      const isStopped = job.pilled || job.phase === "stopping" || job.phase === "exited";
      if (!isStopped || this.#stopped.has(job)) continue;
      this.#stopped.add(job);
      hasFlapped ||= job.tasksTaken === 0 && ready > staying * spec.concurrency && job.revision === history.revision;
    }
    if (!hasFlapped || this.#gaveWayToFirstWorker(pool)) return;
    // A wait target, or a team that is below its share, may take room at once, from starting workers too.
    const mayBeOutranked = [...this.world.pools.values()].some(
      (other) => other.spec.maxWaitMs !== undefined || (other !== pool && this.#promises.isBelowShare(other)),
    );
    // The replacement of a worker that a bad task ended may come just as another pool's turn does.
    const hasCrashes = history.hadBadRelease || this.world.tasks.poisonIn(queuesOf(spec)) > 0;
    const minExceedsCap = spec.cap !== undefined && (spec.min - 1) * spec.concurrency >= spec.cap;
    if (!hasCrashes && !mayBeOutranked && !minExceedsCap && ++history.flaps >= FLAPS) {
      this.judge.violated("flapping", `workers of ${spec.name} were stopped unused ${FLAPS} times, beside its backlog`);
    }
  }

  /** Where pools take turns, a further worker may use the room between two turns, however short that time is. */
  #gaveWayToFirstWorker(pool: WorldPool): boolean {
    const jobs = [...this.world.jobs.values()].filter(({ ours }) => ours);
    const isUnserved = (other: WorldPool): boolean =>
      this.world.figuresOf(queuesOf(other.spec)).ready > 0 &&
      !jobs.some((job) => job.pool === other && job.isLive && !job.pilled && job.tasksTaken > 0);
    const hadSeveral = jobs.filter((job) => job.pool === pool).length > 1;
    return hadSeveral && [...this.world.pools.values()].some((other) => other !== pool && isUnserved(other));
  }

  #judgeCap(job: Job, workers: readonly Job[], history: PoolHistory): void {
    const { cap, lowerQueues, min, concurrency, spare = 0 } = job.pool.spec;
    // The cap is on the first queue only. A worker that is moved, or is of an old release, stays until the new one is up.
    const mayBeMove = this.world.setup.settings.consolidate && this.world.nowMs - history.emptyAtMs <= REACTION_MS;
    if (cap === undefined || lowerQueues || mayBeMove) return;
    const peers = workers.filter(({ pilled, revision }) => !pilled && revision === job.revision).length;
    if (peers > Math.max(min, Math.ceil(cap / concurrency)) + spare)
      this.judge.violated("cap", `${job.id} is more than its queue can use`);
  }

  #judgeRoom(pool: WorldPool, history: PoolHistory): void {
    const { nowMs, nodes, setup } = this.world;
    const { name } = pool.spec;
    const couldUseRoom = !this.#hasTeamMax(pool) && this.#histories.couldUseAnother(pool);
    // In a large cluster some room has always just come free, so each node's is timed by itself.
    for (const node of nodes.values()) {
      const sinceMs = history.idleRoomSinceMs.get(node) ?? nowMs;
      history.idleRoomSinceMs.delete(node);
      if (!couldUseRoom || !this.#hasRoomFor(pool, node) || this.#mayBeKeptForSuccessor(node)) continue;
      history.idleRoomSinceMs.set(node, sinceMs);
      if (nowMs - sinceMs > setup.settings.scaleAfterMs + REACTION_MS) {
        this.judge.violated("idle-room", `${name} has more ready tasks than workers, beside room on ${node.spec.id}`);
      }
    }
  }

  /** The room of a node that drains workers may be kept for a larger one. That of an ended job is not seen yet. */
  #hasRoomFor(pool: WorldPool, node: WorldNode): boolean {
    const jobs = [...this.world.jobs.values()].filter((job) => job.node === node);
    const room = minus(node.spec.capacity, sum(jobs.map(({ shape }) => shape)));
    return fits(pool.spec.shape, room) && !jobs.some(({ pilled }) => pilled) && this.world.mayPlace(pool, node);
  }

  /** Draining workers count towards a `max`, and the room of the workers that are to follow them is kept meanwhile. */
  #mayBeKeptForSuccessor(node: WorldNode): boolean {
    const { pools } = this.world;
    const isDraining = ({ spec }: WorldPool): boolean => this.world.workersOf(spec.name).some(({ pilled }) => pilled);
    return [...pools.values()].some((pool) => {
      const { name, max, team } = pool.spec;
      if (!this.#hasRoomFor(pool, node)) return false;
      if (isDraining(pool) && this.world.workersOf(name).length >= max) return true;
      return (
        this.#hasTeamMax(pool) && [...pools.values()].some((other) => other.spec.team === team && isDraining(other))
      );
    });
  }

  #hasTeamMax({ spec }: WorldPool): boolean {
    return this.world.setup.settings.teams?.some(({ name, max }) => name === spec.team && max < 1) ?? false;
  }
}
