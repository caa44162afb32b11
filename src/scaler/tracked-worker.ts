import type { Resources } from "../model/resources.js";
import type { Worker, WorkerState } from "../model/snapshot.js";
import type { Phase } from "./ports.js";
import type { StoredWorker } from "./state.js";

/**
 * Before the cluster lists a worker it is `reserved` (planned, its room still draining) or `asked` (submitted).
 * One that is `remembered` comes from the stored state, and has not been listed since.
 */
export type TrackedPhase = Phase | "reserved" | "asked" | "remembered";

/** All that the scaler knows of one worker: what the cluster and the queue say, and what it did itself. */
export class TrackedWorker {
  readonly id: string;
  readonly pool: string;
  readonly node: string;
  shape: Resources;
  revision: string;
  phase: TrackedPhase;
  detail: string | undefined;
  fixed = false;

  /** When it was first tracked, and when the cluster first had it running. */
  readonly sinceMs: number;
  runningSinceMs: number | undefined;
  /** Reads in a row that have not listed it. */
  missedReads = 0;
  /** The read that listed it last. */
  lastRead = 0;

  /** Why it was planned, and when it was submitted. Unset for a worker that was adopted. */
  reason = "";
  askedAtMs: number | undefined;
  /** When the cluster last accepted its start. */
  acceptedAtMs: number | undefined;

  /** When the queue first showed that it takes tasks. */
  connectedAtMs: number | undefined;
  activity: Extract<WorkerState, "starting" | "idle" | "busy" | "running"> = "starting";
  busyForMs: number | undefined;
  /** Its pool's count of completions when it was first tracked. */
  completedBefore = 0;

  pill: StoredWorker["pill"];
  kill: StoredWorker["kill"];
  /** Its pill is in the store, so it may be delivered. */
  pillStored = false;
  drained = false;
  onTurn = false;
  retire: string | undefined;

  constructor(
    known: Pick<StoredWorker, "id" | "pool" | "node" | "shape" | "revision">,
    phase: TrackedPhase,
    nowMs: number,
  ) {
    this.id = known.id;
    this.pool = known.pool;
    this.node = known.node;
    this.shape = known.shape;
    this.revision = known.revision;
    this.phase = phase;
    this.sinceMs = nowMs;
  }

  static restore(stored: StoredWorker, nowMs: number): TrackedWorker {
    const worker = new TrackedWorker(stored, "remembered", nowMs);
    worker.askedAtMs = stored.askedAtMs;
    worker.pill = stored.pill && { ...stored.pill };
    worker.pillStored = stored.pill !== undefined;
    worker.kill = stored.kill && { ...stored.kill };
    worker.onTurn = stored.onTurn ?? false;
    return worker;
  }

  /** Nothing, if the cluster's list tells all that a restarted daemon needs. */
  toStored(): StoredWorker | undefined {
    const { id, pool, node, shape, revision, askedAtMs, pill, kill, onTurn, phase } = this;
    const unlisted = phase === "asked" || phase === "remembered";
    if (phase === "reserved" || !(unlisted || pill || kill || onTurn)) return undefined;
    return { id, pool, node, shape, revision, askedAtMs, pill: pill && { ...pill }, kill: kill && { ...kill }, onTurn };
  }

  get hasEnded(): boolean {
    return this.phase === "exited" || this.phase === "failed" || this.phase === "lost";
  }

  /** It has been told to go, by us or by the cluster. */
  get isLeaving(): boolean {
    return this.pill !== undefined || this.kill !== undefined || this.phase === "stopping";
  }

  get state(): WorkerState {
    if (this.isLeaving) return "draining";
    if (this.phase === "reserved") return "waiting";
    if (this.phase === "running") return this.activity;
    const refused = this.phase === "asked" && this.acceptedAtMs === undefined;
    return refused || (this.phase === "waiting" && this.missedPlacement) ? "waiting" : "starting";
  }

  /** The cluster has had time to place it, and has not. */
  missedPlacement = false;

  toSnapshot(nowMs: number): Worker {
    const { id, pool, node, shape, state, pill } = this;
    const holdsNoTask = this.phase !== "running" || this.activity === "idle" || this.drained || this.kill !== undefined;
    return {
      id,
      pool,
      node,
      shape,
      state,
      busyForMs: state === "draining" && holdsNoTask ? 0 : this.busyForMs,
      drainingForMs: pill && nowMs - pill.atMs,
      onTurn: this.onTurn || undefined,
      fixed: this.fixed || undefined,
      retire: this.retire,
    };
  }
}
