import type { WorkerCap } from "../../model/snapshot.js";
import type { Cap, QueueFigures } from "../../ports/queues.js";
import type { ScalerSettings } from "../settings.js";
import { IdleLimit } from "./idle-limit.js";
import { PeakWindow } from "./windows.js";

/** The task time is only an estimate, and a pool below its rate limit could never catch up. */
const RATE_MARGIN = 1.2;
/** Workers must be seen idle in at least this many readings. */
const FEWEST_IDLE_READINGS = 6;
const NO_LIMIT = Number.POSITIVE_INFINITY;

/** A pool's own side of one reading. */
export interface PoolAtReading {
  readonly nowMs: number;
  readonly settings: ScalerSettings;
  readonly concurrency: number;
  readonly taskTimeMs: number;
}

/** How much of a queue's work a pool's workers can really take: what runs, and what limits that. */
export class UsableWork {
  /** The lower of the broker's limit and the one that idle workers have shown. */
  cap: WorkerCap | undefined;
  readonly #idle = new IdleLimit();
  readonly #recentWorkers = new PeakWindow();
  /** The broker's cap falls only after a while, or workers would come and go with the estimate of the task time. */
  #declared = new PeakWindow();

  interrupt(): void {
    this.cap = undefined;
    this.#idle.interrupt();
  }

  /**
   * Of the tasks in flight, those that run. Workers cannot run more than they have slots, whatever they hold.
   * `workers` counts every process that may exist. With none, the tasks may be abandoned ones that only a worker frees.
   */
  running(inFlight: number, figures: QueueFigures, workers: number, now: PoolAtReading): number {
    this.#recentWorkers.add(workers, now.nowMs, (figures.lagMs ?? 0) + now.settings.intervalMs);
    const slots = this.#recentWorkers.peak * now.concurrency || NO_LIMIT;
    return Math.max(0, Math.min(inFlight - (figures.withheld ?? 0), slots));
  }

  /** `up` counts the workers known to be able to take a task, and `done` is as for an `IdleReading`. */
  observe(figures: QueueFigures, seen: { running: number; up: number; done: number }, now: PoolAtReading): void {
    const { ready, inFlight, cap, lagMs = 0 } = figures;
    const { nowMs, settings, concurrency } = now;
    const allowed = cap ? workersAllowedBy(cap, now) : NO_LIMIT;
    const isPaced = cap?.perSecond !== undefined;
    // Hidden tasks show no worker idle, and a rate that needs one worker keeps a second as its margin.
    const showsIdle = inFlight !== null && !(isPaced && allowed <= 2);
    this.#idle.observe({
      // Those beyond the broker's cap are idle for a known reason, which may end at any time.
      up: Math.min(seen.up, allowed),
      done: seen.done,
      nowMs,
      ready: showsIdle ? ready : 0,
      withheld: showsIdle ? inFlight - seen.running : 0,
      busy: seen.running / concurrency,
      windowMs: Math.max(settings.scaleAfterMs, FEWEST_IDLE_READINGS * settings.intervalMs, 2 * lagMs),
    });

    if (allowed < NO_LIMIT) this.#declared.add(allowed, nowMs, settings.scaleAfterMs);
    else if (this.#declared.peak > 0) this.#declared = new PeakWindow();
    const declared = this.#declared.peak || NO_LIMIT;
    const shown = this.#idle.limit ?? NO_LIMIT;
    if (shown < declared)
      this.cap = { workers: shown, cause: idleCause(ready, isPaced || allowed === NO_LIMIT ? cap : undefined) };
    else this.cap = cap && declared < NO_LIMIT ? { workers: declared, cause: cap.cause } : undefined;
  }
}

function workersAllowedBy(cap: Cap, { concurrency, taskTimeMs }: PoolAtReading): number {
  const { tasks = NO_LIMIT, workers = NO_LIMIT, perSecond = NO_LIMIT, besides = 0 } = cap;
  const atOnce = Math.min(tasks, workers * concurrency, (perSecond * RATE_MARGIN * taskTimeMs) / 1000);
  return Math.max(1, Math.ceil((atOnce + besides) / concurrency));
}

function idleCause(ready: number, suspect: Cap | undefined): string {
  const beside = ready > 0 ? "beside its backlog" : "while consumers held tasks that they did not run";
  return `more workers stayed idle ${beside}${suspect ? `, and ${suspect.cause}` : ""}`;
}
