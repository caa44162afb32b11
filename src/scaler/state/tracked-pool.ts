import type { Resources } from "../../model/resources.js";
import { DEFAULT_SIZING, type Sizing, type WorkerCap } from "../../model/snapshot.js";
import type { PoolFacts } from "../../ports/cluster.js";
import type { PoolEntry, PoolSpec } from "../../ports/pool-spec.js";
import type { QueueFigures, QueueReading } from "../../ports/queues.js";
import { Estimates } from "../estimates/estimates.js";
import { Saturation } from "../estimates/saturation.js";
import { TaskResults } from "../estimates/task-results.js";
import { UsableWork } from "../estimates/usable-work.js";
import { WaitTimes } from "../estimates/wait-times.js";
import { Crashes } from "./crashes.js";
import { ErrorMode, type Failure } from "./error-mode.js";
import { Rollout } from "./rollout.js";
import type { PoolControls, StoredPool } from "./stored-state.js";
import type { TrackedWorker } from "./tracked-worker.js";

/** Ends the revision of a worker that was launched after an operator's roll, and counts the rolls. */
const ROLL_MARK = /\.r(\d+)$/;
const NO_LIMIT = Number.POSITIVE_INFINITY;

/** The tasks that consumers hold: those that run, and those that are only prefetched or abandoned. */
export interface HeldTasks {
  readonly running: number;
  readonly withheld: number;
}

/** A pool as the steps hold it: they read its fields, and change them only through its transitions. */
export type TrackedPool = Readonly<PoolRecord>;

/** All that the scaler knows of one pool. It outlives the pool's folder for as long as the pool has workers. */
export class PoolRecord {
  readonly name: string;
  readonly estimates: Estimates;
  readonly waiting: WaitTimes;
  readonly results = new TaskResults();
  readonly errorMode: Readonly<ErrorMode>;
  readonly crashes: Readonly<Crashes> = new Crashes();
  readonly rollout: Readonly<Rollout>;
  readonly saturation: Saturation;
  readonly usableWork = new UsableWork();
  controls: PoolControls;

  // What its folder and its cluster say.
  /** Whether `pools.dir` has it, and since when it has been seen not to. */
  defined = false;
  folderVanishedAtMs: number | undefined;
  /** Unset while its `worker.yml` is invalid or gone. */
  spec: PoolSpec | undefined;
  shape: Resources | undefined;
  #clusterCap: WorkerCap | undefined;
  allowedNodes: readonly string[] | undefined;
  /** The lower of what its `worker.yml` and its cluster allow. */
  maxPerNode = NO_LIMIT;
  /** What its workers are launched with; those of another revision are rolled. */
  revision = "";
  /** From its last `worker.yml` and its source, so that they still hold for its orphans. */
  #declaredInterruptible: boolean | undefined;
  redelivers = false;
  /** Likewise, so that its workers count towards the team's `max` while the file is invalid or gone. */
  team: string | undefined;
  /** Why it cannot have new workers, error mode aside. */
  problem: string | undefined;

  // What its queue says.
  ready: number | null = null;
  /** The tasks that run. Consumers may hold more, prefetched or abandoned, which are `withheld`. */
  inFlight: number | null = null;
  withheld = 0;
  /** Why its figures are unknown. */
  unknown: string | undefined;
  queueIsMissing = false;
  queueVanishedAtMs: number | undefined;
  dueInMs: number | undefined;
  /** Its queue gives no count of tasks in flight, so its workers are taken to be busy until this time. */
  hidesRunningTasks = false;
  #busyUntilMs: number | undefined;
  /** Its queue lists more consumers than it has workers. */
  hasOtherConsumers = false;
  /** When a worker could last have been up without a task: none was ready, or a cap kept them from it. */
  noTaskToTakeAtMs = Number.NEGATIVE_INFINITY;

  // What the steps have concluded.
  /** The last revision under which a task succeeded. */
  workedRevision: string | undefined;
  starvedSinceMs: number | undefined;
  /** Its count of completions when a kill last cut one of its tasks short. */
  #completedAtKill: number | undefined;
  orphanedSinceMs: number | undefined;
  /** By node id, until when new workers keep off a node that failed to run one. */
  readonly #avoidedNodes = new Map<string, number>();

  constructor(name: string, stored?: StoredPool) {
    this.name = name;
    this.folderVanishedAtMs = stored?.folderVanishedAtMs;
    this.estimates = new Estimates(stored?.estimates);
    this.waiting = new WaitTimes(stored?.arrivals);
    this.errorMode = new ErrorMode(stored?.errorMode);
    this.rollout = new Rollout(stored?.rollout);
    this.workedRevision = stored?.workedRevision;
    this.team = stored?.team;
    this.saturation = new Saturation(stored?.saturatedAt);
    this.controls = stored?.controls ?? {};
  }

  toStored(): Omit<StoredPool, "otherWorkers" | "otherIndexes"> {
    return {
      name: this.name,
      estimates: this.estimates.toStored(),
      arrivals: this.waiting.arrivals?.toStored(),
      errorMode: this.errorMode.on,
      rollout: this.rollout.toStored(),
      workedRevision: this.workedRevision,
      team: this.team,
      controls: this.controls,
      saturatedAt: this.saturation.heldAt,
      folderVanishedAtMs: this.folderVanishedAtMs,
    };
  }

  // Transitions: what operators say.

  control(controls: PoolControls): void {
    this.controls = { ...this.controls, ...controls };
  }

  /** Without the stored count of rolls, the workers that the last one launched would all seem outdated. */
  adopt({ revision }: TrackedWorker): void {
    const rolls = Number(ROLL_MARK.exec(revision)?.[1] ?? 0);
    if (rolls > (this.controls.rolls ?? 0)) this.control({ rolls });
  }

  // Transitions: what its folder and its cluster say.

  define({ spec, excluded }: PoolEntry, facts: PoolFacts | undefined, redelivers: boolean): void {
    const sound = facts?.problem === undefined ? facts : undefined;
    this.defined = true;
    this.folderVanishedAtMs = undefined;
    this.spec = spec;
    this.shape = sound?.shape ?? spec?.shape;
    this.allowedNodes = sound?.allowedNodes;
    this.#clusterCap = sound?.cap && { ...sound.cap, byCluster: true };
    this.maxPerNode = Math.min(spec?.maxPerNode ?? NO_LIMIT, sound?.maxPerNode ?? NO_LIMIT);
    this.problem = excluded ?? facts?.problem ?? (this.shape ? undefined : "its cluster cannot run a template");
    this.#declaredInterruptible = spec?.interruptible;
    this.redelivers = redelivers;
    if (!spec) return;
    this.team = spec.team;
    if (this.problem !== undefined) return;
    const { rolls } = this.controls;
    this.revision = spec.launchRevision + (sound?.revision ? `.${sound.revision}` : "") + (rolls ? `.r${rolls}` : "");
  }

  markFolderGone(nowMs: number): void {
    this.#undefine("it is not in pools.dir");
    this.folderVanishedAtMs ??= nowMs;
  }

  /** That is no evidence that its folder has gone. */
  markPoolsUnreadable(): void {
    this.#undefine("pools.dir cannot be read");
  }

  #undefine(problem: string): void {
    this.defined = false;
    this.spec = undefined;
    this.problem = problem;
  }

  // Transitions: what its queue says.

  /** `workers` counts all of its own. */
  setFigures(figures: QueueFigures, { running, withheld }: HeldTasks, workers: number, nowMs: number): void {
    if (figures.ready === 0 || workers > (this.usableWork.cap?.workers ?? workers)) this.noTaskToTakeAtMs = nowMs;
    this.hidesRunningTasks = figures.inFlight === null;
    this.hasOtherConsumers = (figures.consumers ?? figures.activity?.size ?? 0) > workers;
    this.ready = figures.ready;
    this.inFlight = Math.max(running, figures.needsOneWorker ? 1 : 0);
    this.withheld = withheld;
    this.dueInMs = figures.dueInMs;
    this.unknown = undefined;
    this.queueIsMissing = false;
    this.queueVanishedAtMs = undefined;
  }

  /** Figures that read as zero would stop every worker, so a pool without figures has `null` and is held as it is. */
  markFiguresUnknown(reading: QueueReading | undefined, nowMs: number): void {
    this.ready = null;
    this.inFlight = null;
    this.withheld = 0;
    this.queueIsMissing = reading?.kind === "missing";
    if (this.queueIsMissing) this.queueVanishedAtMs ??= nowMs;
    this.unknown = reading && reading.kind !== "known" ? reading.cause : "its source gave no usable figures";
    this.estimates.interrupt();
    this.results.interrupt();
    this.saturation.interrupt();
    this.usableWork.interrupt();
  }

  /** Where running tasks are hidden, each worker is taken to hold its last one for a task time after the backlog ends. */
  guessRunning(backlog: number, workersUp: number, nowMs: number): number {
    // The end is fixed now. The guess feeds the estimate of the task time, so the two would keep each other growing.
    if (backlog > 0 || this.#busyUntilMs === undefined) this.#busyUntilMs = nowMs + this.taskTimeMs;
    return nowMs <= this.#busyUntilMs ? workersUp * this.sizing.concurrency : 0;
  }

  // Transitions: what the steps conclude. A stretch of time runs from the first mark after it was last ended.

  markRevisionWorked(): void {
    this.workedRevision = this.revision;
  }

  markStarving(nowMs: number): void {
    this.starvedSinceMs ??= nowMs;
  }

  endStarving(): void {
    this.starvedSinceMs = undefined;
  }

  markTaskKilled(): void {
    this.#completedAtKill = this.estimates.completed;
  }

  markOrphaned(nowMs: number): void {
    this.orphanedSinceMs ??= nowMs;
  }

  resetOrphanEvidence(): void {
    this.orphanedSinceMs = undefined;
  }

  avoidNode(id: string, untilMs: number): void {
    this.#avoidedNodes.set(id, untilMs);
  }

  /** Those whose time is up by `nowMs`, or else all. */
  stopAvoidingNodes(nowMs = Number.POSITIVE_INFINITY): void {
    for (const [id, untilMs] of this.#avoidedNodes) if (untilMs <= nowMs) this.#avoidedNodes.delete(id);
  }

  get avoidedNodes(): ReadonlyMap<string, number> {
    return this.#avoidedNodes;
  }

  isOutdated(worker: TrackedWorker): boolean {
    return (
      worker.revision !== this.revision && this.revision !== "" && worker.phase !== "reserved" && !worker.isLeaving
    );
  }

  /** How long it has had tasks and no launched worker. */
  starvedForMs(nowMs: number): number {
    return Math.max(0, nowMs - (this.starvedSinceMs ?? nowMs));
  }

  /** It has finished nothing since a kill, so more kills could keep it from ever finishing a long task. */
  get isOwedATurn(): boolean {
    return this.#completedAtKill === this.estimates.completed;
  }

  get sizing(): Sizing {
    return this.spec ?? DEFAULT_SIZING;
  }

  /** A worker whose task is hidden seems spare, and would be killed each time that it took the task again. */
  get interruptible(): boolean {
    return this.#declaredInterruptible ?? (this.redelivers && !this.hidesRunningTasks);
  }

  get taskTimeMs(): number {
    return this.estimates.taskTimeMs(this.sizing.taskTimeMs);
  }

  get startupMs(): number {
    return this.estimates.startupMs(this.sizing.startupMs);
  }

  get tasks(): number {
    return (this.ready ?? 0) + (this.inFlight ?? 0);
  }

  /** What error mode is tied to: a change to either may have mended the pool. */
  get definition(): string {
    return `${this.spec?.fileRevision}/${this.revision}`;
  }

  /** A failure of its workers that nothing has made up for yet. */
  get openFailure(): Pick<Failure, "cause" | "definition"> | undefined {
    const { errorMode, crashes } = this;
    return errorMode.on ?? errorMode.lastFailure ?? crashes.last ?? crashes.unexplained[0]?.failure;
  }

  /** The lower of its queue's and its cluster's. */
  get cap(): WorkerCap | undefined {
    const [ofQueue, ofCluster] = [this.usableWork.cap, this.#clusterCap];
    return ofCluster && ofCluster.workers < (ofQueue?.workers ?? NO_LIMIT) ? ofCluster : ofQueue;
  }

  get excluded(): string | undefined {
    const { rejected } = this.rollout;
    return (
      this.problem ??
      (rejected && `its new release fails its tasks: ${rejected.cause}`) ??
      (this.errorMode.on && `in error mode: ${this.errorMode.on.cause}`)
    );
  }
}
