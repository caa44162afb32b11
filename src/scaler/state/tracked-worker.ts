import type { Resources } from "../../model/resources.js";
import type { Worker, WorkerState } from "../../model/snapshot.js";
import type { ClusterWorker, Phase } from "../../ports/cluster.js";
import type { Ending } from "../../ports/queues.js";
import type { WorkerEnding } from "../api.js";
import { NO_TOTALS } from "../estimates/task-results.js";
import { creditedDowntimeMs, type Instant } from "../time.js";
import type { StoredWorker } from "./stored-state.js";

/**
 * Before the cluster lists a worker it is `reserved` (planned, its room still draining) or `asked` (submitted).
 * One that is `remembered` comes from the stored state, and has not been listed since.
 */
export type TrackedPhase = Phase | "reserved" | "asked" | "remembered";

export type Pill = Readonly<NonNullable<StoredWorker["pill"]>>;
export type Kill = Readonly<NonNullable<StoredWorker["kill"]>>;
type Identity = Pick<StoredWorker, "id" | "pool" | "node" | "shape" | "revision">;
type Activity = Extract<WorkerState, "starting" | "idle" | "busy" | "running">;

/** A worker as the steps hold it: they read its fields, and change them only through its transitions. */
export type TrackedWorker = Readonly<WorkerRecord>;

/** All that the scaler knows of one worker: what the cluster and the queue say, and what it did itself. */
export class WorkerRecord {
  readonly id: string;
  readonly pool: string;
  readonly node: string;
  readonly revision: string;
  /** When it was first tracked. */
  readonly sinceMs: number;

  // What the cluster says.
  shape: Resources;
  phase: TrackedPhase;
  detail: string | undefined;
  fixed = false;
  unkillable = false;
  pillIsFinal = false;
  /** The cluster ends it for a job of higher priority. */
  preempted = false;
  /** Its `POOLWRIGHT_WORKER_INDEX`, from when it is asked for. */
  index: number | undefined;
  runningSinceMs: number | undefined;
  /** The read that listed it last, and how many have not since. */
  lastRead = 0;
  missedReads = 0;
  /** The cluster has had time to place it, and has not. */
  missedPlacement = false;

  // What the queue says.
  /** When the queue first showed that it takes tasks. */
  connectedAtMs: number | undefined;
  activity: Activity = "starting";
  busyForMs: number | undefined;
  /** Its pool's count of completions when it began. */
  completedBefore = 0;
  /** Its pool's totals when it was asked for. */
  totalsBefore = NO_TOTALS;

  // Its start. These stay unset for a worker that was adopted.
  reason = "";
  askedAtMs: number | undefined;
  acceptedAtMs: number | undefined;
  onTurn = false;
  /** On a turn: from when it is taken to hold a task, where the queue does not say. */
  #holdsTaskFromMs: number | undefined;
  isProbe = false;
  /** It has stayed up for the proving time. */
  proved = false;

  // Its end.
  /** Why this iteration's plan must stop it, whatever its pool needs. */
  retire: string | undefined;
  /** The last iteration had such a reason too. If it is not leaving, it was kept until its replacement is up. */
  wasRetired = false;
  pill: Pill | undefined;
  /** Where its pill is final: the time after which the cluster is to kill it, if less than `tasks.max-duration`. */
  pillLimitMs: number | undefined;
  /** Its pill is in the store, so it may be delivered. */
  pillStored = false;
  /** When its pill is to be sent, or sent again. */
  pillDueAtMs = Number.NEGATIVE_INFINITY;
  /** Reads in a row since its pill that have shown it waiting. */
  readsUnplaced = 0;
  kill: Kill | undefined;
  /** It has reported that it holds no task and takes no more. */
  drained = false;
  removed = false;

  private constructor({ id, pool, node, shape, revision }: Identity, phase: TrackedPhase, nowMs: number) {
    this.id = id;
    this.pool = pool;
    this.node = node;
    this.shape = shape;
    this.revision = revision;
    this.phase = phase;
    this.sinceMs = nowMs;
  }

  /** Planned, and not asked for yet. */
  static reserve(
    identity: Identity,
    start: Pick<TrackedWorker, "reason" | "onTurn" | "completedBefore">,
    nowMs: number,
  ): TrackedWorker {
    return Object.assign(new WorkerRecord(identity, "reserved", nowMs), start);
  }

  /** Listed by the cluster, and unknown to us until now. */
  static adopt(entry: ClusterWorker, nowMs: number): TrackedWorker {
    return new WorkerRecord(entry, entry.phase, nowMs);
  }

  static restore(stored: StoredWorker, nowMs: number): TrackedWorker {
    const worker = new WorkerRecord(stored, "remembered", nowMs);
    worker.index = stored.index;
    worker.askedAtMs = stored.askedAtMs;
    worker.pill = stored.pill;
    worker.pillStored = stored.pill !== undefined;
    // The reads that showed it unplaced are old by now, so they must be made again.
    worker.kill = restsOnBeingUnplaced(stored.kill) ? undefined : stored.kill;
    worker.onTurn = stored.onTurn ?? false;
    worker.isProbe = stored.isProbe ?? false;
    return worker;
  }

  /** Nothing, if the cluster's list tells all that a restarted daemon needs. */
  toStored(): StoredWorker | undefined {
    const { phase, pill, kill, onTurn, isProbe } = this;
    const unlisted = phase === "asked" || phase === "remembered";
    if (phase === "reserved" || !(unlisted || pill || kill || onTurn || isProbe)) return undefined;
    const { id, pool, node, shape, revision, index, askedAtMs } = this;
    return { id, pool, node, shape, revision, index, askedAtMs, onTurn, isProbe, pill, kill };
  }

  // Transitions: what the cluster says.

  markListed(entry: ClusterWorker, read: number, { nowMs, wallMs }: Instant): void {
    // A stale read can show an earlier phase, but a process that has existed does not become a waiting job again.
    const wentBack = this.runningSinceMs !== undefined && (entry.phase === "waiting" || entry.phase === "starting");
    if (!wentBack) this.phase = entry.phase;
    this.lastRead = read;
    this.missedReads = 0;
    this.shape = entry.shape;
    this.detail = entry.detail;
    this.fixed = entry.fixed ?? false;
    this.unkillable = entry.unkillable ?? false;
    this.pillIsFinal = entry.pillIsFinal ?? false;
    this.preempted ||= entry.preempted ?? false;
    this.index ??= entry.index;
    if (entry.phase === "running") this.runningSinceMs ??= nowMs;
    if (entry.pilledAtMs === undefined) return;
    const atMs = nowMs - creditedDowntimeMs(entry.pilledAtMs, wallMs);
    this.pill ??= { atMs, reason: "the cluster has a pill on record", sent: true };
    if (!this.pill.sent) this.pill = { ...this.pill, atMs: Math.max(atMs, this.pill.atMs), sent: true };
    this.pillDueAtMs = Number.POSITIVE_INFINITY;
  }

  markUnlisted(): void {
    this.missedReads++;
  }

  /** Forgets the last iteration's reason to retire it, and notes whether the cluster is late in placing it. */
  beginIteration(nowMs: number, placeWithinMs: number): void {
    this.wasRetired = this.retire !== undefined;
    this.retire = undefined;
    this.missedPlacement = this.phase === "waiting" && nowMs - (this.askedAtMs ?? this.sinceMs) >= placeWithinMs;
  }

  // Transitions: what the queue says.

  markConnected(nowMs: number, poolCompleted: number): void {
    this.connectedAtMs = nowMs;
    this.completedBefore = poolCompleted;
  }

  setActivity(activity: Activity, busyForMs?: number): void {
    this.activity = activity;
    this.busyForMs = busyForMs;
  }

  /** Where the queue does not say what it does, it counts as busy once `afterMs` has passed since the first call. */
  presumeBusyAfter(afterMs: number, nowMs: number): void {
    this.#holdsTaskFromMs ??= nowMs + afterMs;
    if (this.activity === "running" && nowMs > this.#holdsTaskFromMs) this.activity = "busy";
  }

  // Transitions: its start.

  markAsked(
    nowMs: number,
    { index, isProbe, totalsBefore }: Pick<TrackedWorker, "index" | "isProbe" | "totalsBefore">,
  ): void {
    this.totalsBefore = totalsBefore;
    this.index = index;
    this.phase = "asked";
    this.askedAtMs = nowMs;
    this.isProbe = isProbe;
  }

  markAccepted(nowMs: number): void {
    this.acceptedAtMs = nowMs;
  }

  markProved(): void {
    this.proved = true;
  }

  endTurn(): void {
    this.onTurn = false;
  }

  endProbe(): void {
    this.isProbe = false;
  }

  // Transitions: its end.

  /** The first reason in an iteration stands. */
  retireBecause(reason: string): void {
    this.retire ??= reason;
  }

  orderPill(reason: string, nowMs: number): void {
    this.pill = { atMs: nowMs, reason, sent: false };
  }

  limitPill(limitMs: number, why: string): void {
    this.pillLimitMs = limitMs;
    this.pill &&= { ...this.pill, reason: `${this.pill.reason}; ${why}` };
  }

  markPillStored(): void {
    this.pillStored = true;
  }

  markPillSent(nowMs: number, firstRepeatMs: number): void {
    if (!this.pill) return;
    // Until now it may have taken new tasks, so its wait begins here.
    if (!this.pill.sent) this.pill = { ...this.pill, atMs: nowMs, sent: true };
    // A pill can go astray, so it is repeated until the cluster has it on record: ever more seldom, once a process exists.
    if (this.phase === "running") this.pillDueAtMs = nowMs + Math.max(firstRepeatMs, nowMs - this.pill.atMs);
  }

  countReadSincePill(): void {
    const isUnplaced = this.pill?.sent && this.phase === "waiting" && this.missedReads === 0;
    this.readsUnplaced = isUnplaced ? this.readsUnplaced + 1 : 0;
    if (!isUnplaced && restsOnBeingUnplaced(this.kill)) this.kill = undefined;
  }

  orderKill(kill: Omit<Kill, "sent">): void {
    this.kill = { ...kill, sent: false };
  }

  markKillSent(): void {
    this.kill &&= { ...this.kill, sent: true };
  }

  markDrained(): void {
    this.drained = true;
  }

  markRemoved(): void {
    this.removed = true;
  }

  /** How it ended, given how the cluster says that it did. */
  endingBy(listed: Ending): WorkerEnding {
    if (this.kill) return "killed";
    return this.preempted ? "preempted" : listed;
  }

  /** Its start has not been sent, or has had no good reply. It may exist all the same. */
  get isUnconfirmed(): boolean {
    return this.phase === "asked" && this.acceptedAtMs === undefined;
  }

  /** We have told it to go. */
  get wasStopped(): boolean {
    return this.pill !== undefined || this.kill !== undefined || this.drained;
  }

  get isLeaving(): boolean {
    return this.wasStopped || this.preempted || this.phase === "stopping";
  }

  get mayHoldTask(): boolean {
    return this.phase === "running" && this.activity !== "idle" && !this.drained && !this.kill;
  }

  get state(): WorkerState {
    if (this.isLeaving) return "draining";
    if (this.phase === "running") return this.activity;
    return this.phase === "reserved" || this.isUnconfirmed || this.missedPlacement ? "waiting" : "starting";
  }

  toSnapshot(nowMs: number): Worker {
    const { id, pool, node, shape, state, pill } = this;
    return {
      id,
      pool,
      node,
      shape,
      state,
      busyForMs: state === "draining" && !this.mayHoldTask ? 0 : this.busyForMs,
      drainingForMs: pill && Math.max(0, nowMs - pill.atMs),
      onTurn: this.onTurn || undefined,
      fixed: this.fixed || undefined,
      unkillable: this.unkillable || undefined,
      retire: this.retire,
    };
  }
}

/** Such a kill is safe only while the worker has no process. Once it may have one, its pill must do. */
function restsOnBeingUnplaced(kill: Kill | undefined): boolean {
  return kill?.cause === "not-started" && !kill.sent;
}
