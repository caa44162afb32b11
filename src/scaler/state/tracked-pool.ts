import type { Resources } from "../../model/resources.js";
import { DEFAULT_SIZING, type Sizing, type WorkerCap } from "../../model/snapshot.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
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

/** All that the scaler knows of one pool. It outlives the pool's folder for as long as the pool has workers. */
export class TrackedPool {
  readonly name: string;
  readonly estimates: Estimates;
  readonly waiting = new WaitTimes();
  readonly results = new TaskResults();
  readonly errorMode: ErrorMode;
  readonly crashes = new Crashes();
  readonly rollout: Rollout;
  readonly saturation: Saturation;
  readonly usableWork = new UsableWork();
  controls: PoolControls;

  /** Whether `pools.dir` has it, and since when it has been seen not to. */
  defined = false;
  folderVanishedAtMs: number | undefined;
  /** Unset while its `worker.yml` is invalid or gone. */
  spec: PoolSpec | undefined;
  shape: Resources | undefined;
  clusterCap: WorkerCap | undefined;
  allowedNodes: readonly string[] | undefined;
  /** The lower of what its `worker.yml` and its cluster allow. */
  maxPerNode = Number.POSITIVE_INFINITY;
  /** What its workers are launched with; those of another revision are rolled. */
  revision = "";
  /** The last revision under which a task succeeded. */
  workedRevision: string | undefined;
  /** From its last `worker.yml` and its source, so that they still hold for its orphans. */
  declaredInterruptible: boolean | undefined;
  redelivers = false;
  /** Likewise, so that its workers count towards the team's `max` while the file is invalid or gone. */
  team: string | undefined;
  /** Why it cannot have new workers, error mode aside. */
  problem: string | undefined;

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
  busyUntilMs: number | undefined;
  /** Its queue lists more consumers than it has workers. */
  hasOtherConsumers = false;
  /** When it last had no ready tasks. */
  emptyAtMs = Number.NEGATIVE_INFINITY;

  starvedSinceMs: number | undefined;
  orphanedSinceMs: number | undefined;
  /** By node id, until when new workers keep off a node that failed to run one. */
  readonly avoid = new Map<string, number>();

  constructor(name: string, stored?: StoredPool) {
    this.name = name;
    this.folderVanishedAtMs = stored?.folderVanishedAtMs;
    this.estimates = new Estimates(stored?.estimates);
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
      errorMode: this.errorMode.on && { ...this.errorMode.on },
      rollout: this.rollout.toStored(),
      workedRevision: this.workedRevision,
      team: this.team,
      controls: this.controls,
      saturatedAt: this.saturation.heldAt,
      folderVanishedAtMs: this.folderVanishedAtMs,
    };
  }

  control(controls: PoolControls): void {
    this.controls = { ...this.controls, ...controls };
  }

  revise(launchRevision: string, templateRevision: string | undefined): void {
    const { rolls } = this.controls;
    this.revision = launchRevision + (templateRevision ? `.${templateRevision}` : "") + (rolls ? `.r${rolls}` : "");
  }

  /** Without the stored count of rolls, the workers that the last one launched would all seem outdated. */
  adopt({ revision }: TrackedWorker): void {
    const rolls = Number(ROLL_MARK.exec(revision)?.[1] ?? 0);
    if (rolls > (this.controls.rolls ?? 0)) this.control({ rolls });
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

  get sizing(): Sizing {
    return this.spec ?? DEFAULT_SIZING;
  }

  /** A worker whose task is hidden seems spare, and would be killed each time that it took the task again. */
  get interruptible(): boolean {
    return this.declaredInterruptible ?? (this.redelivers && !this.hidesRunningTasks);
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
    const [ofQueue, ofCluster] = [this.usableWork.cap, this.clusterCap];
    return ofCluster && ofCluster.workers < (ofQueue?.workers ?? Number.POSITIVE_INFINITY) ? ofCluster : ofQueue;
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
