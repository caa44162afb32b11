import type { QueueFigures } from "../../ports/queues.js";
import type { ScalerSettings } from "../settings.js";
import type { StoredEstimates } from "../state/stored-state.js";
import type { Progress } from "./progress.js";
import { Spread } from "./spread.js";
import { PeakWindow, StreamRate } from "./windows.js";

/** The task time covers at least this long and this many tasks, so it settles for quick and for slow pools alike. */
const MEMORY_MS = 10 * 60_000;
const MEMORY_TASKS = 50;
/** The guess in `worker.yml` counts as this many finished tasks. */
const GUESS_WEIGHT = 0.5;
const STARTUP_LEARNING_RATE = 0.3;

/** What a pool's readings say of its tasks: how long they take, and how fast they come and go. */
export class Estimates {
  /** Tasks a second. */
  consumeRate = 0;
  /** Completions since this daemon began to watch. */
  completed = 0;
  /** Whether the queue counts completions, so that `completed` is more than a lower bound. */
  counts = false;

  readonly #peak = new PeakWindow();
  readonly #spread = new Spread();
  readonly #stream = new StreamRate();
  #busyMs: number;
  #completions: number;
  /** By how many the tasks in flight have grown, decayed like the rest. Their time so far is in `#busyMs`. */
  #begun = 0;
  /** A task that begins and ends between two readings is never seen in flight, but is no longer than their gap. */
  #unseenAtMostMs = Number.POSITIVE_INFINITY;
  #startupMs: number | undefined;
  /** Kept from the last daemon, until the first reading opens the window. */
  #storedPeak: number;
  #last: { atMs: number; tasks: number; inFlight: number; figures: QueueFigures } | undefined;

  constructor(stored?: StoredEstimates) {
    this.#busyMs = stored?.busyMs ?? 0;
    this.#completions = stored?.completions ?? 0;
    this.#startupMs = stored?.startupMs;
    this.#storedPeak = stored?.peak ?? 0;
  }

  toStored(): StoredEstimates {
    return { busyMs: this.#busyMs, completions: this.#completions, startupMs: this.#startupMs, peak: this.peak };
  }

  get peak(): number {
    return Math.max(this.#peak.peak, this.#storedPeak);
  }

  /** Tasks a second. */
  get publishRate(): number {
    return this.#stream.rate;
  }

  /**
   * Busy time over completions. A task in flight counts as half done, so a pool of long tasks is seen to be slow
   * before its first one ends.
   */
  taskTimeMs(guessMs: number): number {
    const measuredMs = this.#busyMs / (this.#completions + this.#begun / 2);
    if (!(measuredMs > 0 && Number.isFinite(measuredMs))) return Math.min(guessMs, this.#unseenAtMostMs);
    // The first tasks to end are the short ones, so a guess above the measurement fades only as more of them do.
    const trust = this.#completions / (this.#completions + GUESS_WEIGHT);
    return Math.max(1, measuredMs, measuredMs ** trust * guessMs ** (1 - trust));
  }

  get isUneven(): boolean {
    return this.#spread.isUneven;
  }

  startupMs(guessMs: number): number {
    return this.#startupMs ?? guessMs;
  }

  learnStartup(tookMs: number): void {
    this.#startupMs =
      this.#startupMs === undefined ? tookMs : this.#startupMs + STARTUP_LEARNING_RATE * (tookMs - this.#startupMs);
  }

  /** Nothing is learned across a gap in the readings. */
  interrupt(): void {
    this.#last = undefined;
  }

  /** `inFlight` counts the tasks that run, and `withheld` those that consumers hold beside them. */
  observe(
    figures: QueueFigures,
    inFlight: number,
    nowMs: number,
    settings: ScalerSettings,
    withheld = 0,
  ): Progress | undefined {
    const tasks = figures.ready + inFlight + withheld;
    this.#peak.add(Math.max(tasks - withheld, this.#storedPeak), nowMs, settings.observeWindowMs);
    this.#storedPeak = 0;
    this.counts = figures.completed !== undefined || figures.published !== undefined;
    const last = this.#last;
    this.#last = { atMs: nowMs, tasks, inFlight, figures };
    if (!last && this.#completions === 0) this.#begun = inFlight;
    if (!last || nowMs <= last.atMs) return undefined;

    const elapsedMs = nowMs - last.atMs;
    const flow = flowBetween(last.figures, figures, tasks - last.tasks);
    if (!flow) return undefined;
    const busyMs = ((last.inFlight + inFlight) / 2) * elapsedMs;
    if (busyMs === 0 && flow.completed > 0 && this.counts) this.#unseenAtMostMs = elapsedMs;
    const kept = Math.exp(-Math.min(elapsedMs / MEMORY_MS, flow.completed / MEMORY_TASKS));
    this.#busyMs = this.#busyMs * kept + busyMs;
    this.#completions = this.#completions * kept + flow.completed;
    this.#begun = Math.max(0, this.#begun * kept + inFlight - last.inFlight);
    this.completed += flow.completed;
    this.#stream.add(flow.published, elapsedMs, Math.max(settings.scaleAfterMs / 2, settings.intervalMs));
    const fresh = 1 - Math.exp(-elapsedMs / Math.max(settings.scaleAfterMs, 2 * settings.intervalMs));
    this.consumeRate += fresh * ((flow.completed * 1000) / elapsedMs - this.consumeRate);
    const progress = { elapsedMs, ...flow, busyMs };
    if (figures.activity) this.#spread.observe(figures.activity, progress);
    return progress;
  }
}

/** A missing counter follows from the other and the change in tasks. Gives nothing when a counter was reset. */
function flowBetween(
  before: QueueFigures,
  after: QueueFigures,
  growth: number,
): { published: number; completed: number } | undefined {
  const delta = (a?: number, b?: number): number | undefined =>
    a === undefined || b === undefined ? undefined : b - a;
  const published = delta(before.published, after.published);
  const completed = delta(before.completed, after.completed);
  if ((published ?? 0) < 0 || (completed ?? 0) < 0) return undefined;
  return {
    published: published ?? Math.max(0, growth + (completed ?? 0)),
    completed: completed ?? Math.max(0, (published ?? 0) - growth),
  };
}
