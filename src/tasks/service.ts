import { InputError, messageOf } from "../model/problems.js";
import type { Clock } from "../ports/clock.js";
import type { Lease } from "../ports/lease.js";
import type { Ending, QueueFigures } from "../ports/queues.js";
import { LIMITS } from "../protocol/worker.js";
import { listBatches } from "./batches.js";
import { serveWaiting, workerEnded } from "./dispatch.js";
import { UnavailableError } from "./errors.js";
import { silenceLimitMs } from "./rules/attempts.js";
import type { BatchProgress } from "./rules/status.js";
import type { TaskSettings } from "./settings.js";
import type { TaskStore } from "./store/store.js";
import { type TaskEvent, Term, type TermParts } from "./term.js";

const TICK_MS = 100;
const RETRY_MS = 1000;
const WARN_EVERY_MS = 5000;
const STANDBY = "this daemon is a standby";

export interface ServiceParts {
  readonly store: TaskStore;
  readonly settings: TaskSettings;
  readonly lease: Pick<Lease, "isHeld">;
  readonly clock?: Clock | undefined;
  readonly onEvent?: ((event: TaskEvent) => void) | undefined;
}

/** The embedded task service and batch master. It serves while it holds the lease and its store takes writes. */
export class TaskService {
  readonly #parts: TermParts;
  readonly #lease: ServiceParts["lease"];
  readonly #timer = setInterval(() => this.tick(), TICK_MS).unref();
  #settings: TaskSettings;
  #term: Term | undefined;
  #beginning: Promise<Term> | undefined;
  #tickedAtMs = 0;
  #warnedAtMs = 0;
  #warnings = new Set<string>();
  #isClosed = false;

  constructor({ store, settings, lease, clock, onEvent = () => {} }: ServiceParts) {
    this.#settings = settings;
    this.#lease = lease;
    clock ??= { nowMs: Date.now, monotonicMs: () => performance.now() };
    this.#parts = { store, clock, onEvent, settings: () => this.#settings };
  }

  /** Holds for batches and tasks submitted from now on. */
  configure(settings: TaskSettings): void {
    this.#settings = settings;
  }

  /** The present term, begun if need be. Rejects with an `UnavailableError`, or an `InputError` for a newer store. */
  async term(): Promise<Term> {
    if (this.#isClosed) throw new UnavailableError("this daemon is stopping");
    const current = this.#current();
    if (current) return current;
    if (!this.#lease.isHeld()) throw new UnavailableError(STANDBY);
    this.#beginning ??= this.#begin();
    return this.#beginning;
  }

  /** Newest first; none on a standby. */
  batches(): BatchProgress[] {
    const term = this.#current();
    return term ? listBatches(term) : [];
  }

  async figures(queues: readonly string[]): Promise<QueueFigures[]> {
    const term = await this.term();
    // Workers of an earlier term may be waiting out a request to it, or backing off.
    const listsAllWorkers = term.number === 1 || term.nowMs() - term.beganAtMs > 2 * LIMITS.waitMs;
    return queues.map((queue) => ({ ...term.ledger.figures(queue, term.nowMs()), listsAllWorkers }));
  }

  async workerEnded(workerId: string, ending: Ending): Promise<void> {
    await workerEnded(await this.term(), workerId, ending);
  }

  /** Applies the passing of time. The service calls it ten times a second. */
  tick(): void {
    const term = this.#current();
    if (!term) return;
    const nowMs = term.nowMs();
    const wasAway = nowMs - this.#tickedAtMs > silenceLimitMs(term.heartbeatIntervalMs) / 2;
    if (wasAway) term.ledger.excuse(nowMs);
    this.#tickedAtMs = nowMs;
    term.ledger.tick(nowMs);
    serveWaiting(term);
    if (nowMs - this.#warnedAtMs >= WARN_EVERY_MS) this.#warn(term, nowMs);
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearInterval(this.#timer);
    await Promise.allSettled([this.#beginning, this.#term?.durable()]);
    this.#term?.end("this daemon is stopping");
    await this.#parts.store.close();
  }

  #current(): Term | undefined {
    if (this.#term && !this.#lease.isHeld()) this.#term.end(STANDBY);
    if (this.#term?.ending && !this.#isClosed) {
      this.#parts.onEvent({ type: "warning", message: `the task service has stopped: ${this.#term.ending.message}` });
      this.#term = undefined;
    }
    return this.#term;
  }

  async #begin(): Promise<Term> {
    try {
      this.#term = await Term.begin(this.#parts);
      this.#tickedAtMs = this.#term.nowMs();
      this.#beginning = undefined;
      return this.#term;
    } catch (error) {
      // Until then every caller gets this failure, and the store is left in peace.
      setTimeout(() => (this.#beginning = undefined), RETRY_MS).unref();
      if (error instanceof InputError) throw error;
      throw new UnavailableError(`cannot open ${this.#parts.store.label}: ${messageOf(error)}`);
    }
  }

  /** Tells each warning once for as long as it stands. */
  #warn(term: Term, nowMs: number): void {
    const standing = new Set<string>();
    for (const { id, state, warnings } of listBatches(term)) {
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
