import { InputError, messageOf } from "../model/problems.js";
import type { Clock } from "../ports/clock.js";
import type { Lease } from "../ports/lease.js";
import type { Ending, FailedTasks, QueueFigures } from "../ports/queues.js";
import { LIMITS } from "../protocol/worker.js";
import { listBatches } from "./batches/batches.js";
import { serveWaiting, workerEnded } from "./dispatch.js";
import { UnavailableError } from "./errors.js";
import { failedTasks, retryFailed } from "./failed-tasks.js";
import { figuresWithAges } from "./figures.js";
import { silenceLimitMs } from "./rules/attempts.js";
import type { BatchProgress } from "./rules/status.js";
import { MasterSession, type SessionParts, type TaskEvent } from "./session.js";
import type { TaskSettings } from "./settings.js";
import type { TaskStore } from "./store/store.js";

const TICK_MS = 100;
const RETRY_MS = 1000;
const WARN_EVERY_MS = 5000;
const STANDBY = "this daemon is a standby";

export interface ServiceParts extends Pick<SessionParts, "nodeNameOf"> {
  readonly store: TaskStore;
  readonly settings: TaskSettings;
  readonly lease: Pick<Lease, "isHeld">;
  readonly clock?: Clock | undefined;
  readonly onEvent?: ((event: TaskEvent) => void) | undefined;
}

/** The embedded task service and batch master. It serves while it holds the lease and its store takes writes. */
export class TaskService {
  readonly #parts: SessionParts;
  readonly #lease: ServiceParts["lease"];
  readonly #timer = setInterval(() => this.tick(), TICK_MS).unref();
  #settings: TaskSettings;
  #session: MasterSession | undefined;
  #beginning: Promise<MasterSession> | undefined;
  #tickedAtMs = 0;
  #warnedAtMs = 0;
  #warnings = new Set<string>();
  #isClosed = false;

  constructor({ store, settings, lease, clock, nodeNameOf, onEvent = () => {} }: ServiceParts) {
    this.#settings = settings;
    this.#lease = lease;
    clock ??= { nowMs: Date.now, monotonicMs: () => performance.now() };
    this.#parts = { store, clock, onEvent, nodeNameOf, settings: () => this.#settings };
  }

  /** Holds for batches and tasks submitted from now on. */
  configure(settings: TaskSettings): void {
    this.#settings = settings;
  }

  /** The present session, begun if need be. Rejects with an `UnavailableError`, or an `InputError` for a newer store. */
  async session(): Promise<MasterSession> {
    if (this.#isClosed) throw new UnavailableError("this daemon is stopping");
    const current = this.#current();
    if (current) return current;
    if (!this.#lease.isHeld()) throw new UnavailableError(STANDBY);
    this.#beginning ??= this.#begin();
    return this.#beginning;
  }

  /** Newest first; none on a standby. */
  batches(): BatchProgress[] {
    const session = this.#current();
    return session ? listBatches(session) : [];
  }

  async figures(queues: readonly string[]): Promise<QueueFigures[]> {
    const session = await this.session();
    // Workers of an earlier session may be waiting out a request to it, or backing off.
    const listsAllWorkers = session.number === 1 || session.nowMs() - session.beganAtMs > 2 * LIMITS.waitMs;
    const figures = await figuresWithAges(session.queues, session.store, queues, session.nowMs);
    return figures.map((one) => ({ ...one, listsAllWorkers }));
  }

  async failedTasks(queue: string, limit: number): Promise<FailedTasks> {
    return failedTasks(await this.session(), queue, limit);
  }

  async retryFailed(queue: string): Promise<number> {
    return retryFailed(await this.session(), queue);
  }

  async workerEnded(workerId: string, ending: Ending): Promise<void> {
    await workerEnded(await this.session(), workerId, ending);
  }

  /** Applies the passing of time. The service calls it ten times a second. */
  tick(): void {
    const session = this.#current();
    if (!session) return;
    const nowMs = session.nowMs();
    const wasAway = nowMs - this.#tickedAtMs > silenceLimitMs(session.heartbeatIntervalMs) / 2;
    if (wasAway) session.queues.allowTimeToReport(nowMs);
    this.#tickedAtMs = nowMs;
    session.queues.tick(nowMs);
    serveWaiting(session);
    if (nowMs - this.#warnedAtMs >= WARN_EVERY_MS) this.#warn(session, nowMs);
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearInterval(this.#timer);
    await Promise.allSettled([this.#beginning, this.#session?.durable()]);
    this.#session?.end("this daemon is stopping");
    await this.#parts.store.close();
  }

  #current(): MasterSession | undefined {
    if (this.#session && !this.#lease.isHeld()) this.#session.end(STANDBY);
    if (this.#session?.ending && !this.#isClosed) {
      this.#parts.onEvent({
        type: "warning",
        message: `the task service has stopped: ${this.#session.ending.message}`,
      });
      this.#session = undefined;
    }
    return this.#session;
  }

  async #begin(): Promise<MasterSession> {
    try {
      this.#session = await MasterSession.begin(this.#parts);
      this.#tickedAtMs = this.#session.nowMs();
      this.#beginning = undefined;
      return this.#session;
    } catch (error) {
      // Until then every caller gets this failure, and the store is left in peace.
      setTimeout(() => (this.#beginning = undefined), RETRY_MS).unref();
      if (error instanceof InputError) throw error;
      throw new UnavailableError(`cannot open ${this.#parts.store.label}: ${messageOf(error)}`);
    }
  }

  /** Tells each warning once for as long as it stands. */
  #warn(session: MasterSession, nowMs: number): void {
    const standing = new Set<string>();
    for (const { id, state, warnings } of listBatches(session)) {
      for (const { kind, message } of state === "running" ? warnings : []) {
        standing.add(`${id} ${kind}`);
        if (!this.#warnings.has(`${id} ${kind}`))
          this.#parts.onEvent({ type: "warning", message: `batch ${id}: ${message}` });
      }
    }
    this.#warnings = standing;
    this.#warnedAtMs = nowMs;
  }
}
