/** Workers are too many when those that run tasks are at most this part of them. Fetching takes the rest some time. */
const MOST_BUSY_PART = 0.8;
/** A limit that lowers throughput by more than this part, beyond chance, is too low. */
const TOLERATED_LOSS = 0.2;
/** A limited pool is tried with more workers after this many windows, and then after twice as many each time. */
const WINDOWS_UNTIL_PROBE = 4;
const MAX_WINDOWS_UNTIL_PROBE = 16;

export interface IdleReading {
  readonly nowMs: number;
  readonly ready: number;
  /** Tasks that consumers hold and do not run. */
  readonly withheld: number;
  /** The workers that its running tasks occupy, in fractions. */
  readonly busy: number;
  /** Its workers that are known to be up, and that are not leaving. */
  readonly up: number;
  /** A running total of completions or, where the queue counts none, the negative of its tasks. */
  readonly done: number;
  /** How long workers must stay idle, and how long a limit outlasts the backlog. */
  readonly windowMs: number;
}

/** A stretch of readings with a backlog throughout. */
interface Stretch {
  readonly fromMs: number;
  readonly doneBefore: number;
  mostBusy: number;
  fewestUp: number;
  hadReady: boolean;
}

interface Held {
  /** What was found to be enough. */
  readonly workers: number;
  /** It was learned from tasks that no worker could take, so it says nothing of ready ones. */
  readonly isForWithheld: boolean;
  /** The size and the tasks a window from before the limit, until its effect has been seen. */
  before: { readonly up: number; readonly done: number } | undefined;
  readonly windows: number;
  windowsLeft: number;
}

/**
 * Finds a limit that no broker declares, such as a rate limiter in the workers: they stay idle beside a backlog.
 * Workers that poll look idle too, so the limit stands only if throughput holds up under it.
 */
export class IdleLimit {
  /** The most workers that the pool should have. */
  limit: number | undefined;
  #held: Held | undefined;
  #stretch: Stretch | undefined;
  #backlogAtMs = 0;
  /** A lower limit cost throughput during this backlog. */
  #floor = 1;
  /**
   * `now`: the limit came from a window in which nothing ran, and ends as soon as a task does run. A slow rate looks the
   * same, so that happens only once in a backlog, after which the stall is `past`.
   */
  #stall: "none" | "now" | "past" = "none";

  /** A stretch does not span a gap in the readings. */
  interrupt(): void {
    this.#stretch = undefined;
  }

  observe(now: IdleReading): void {
    const { nowMs, ready, withheld, up, windowMs } = now;
    if (this.#held?.isForWithheld && ready > 0) this.#release();
    if (ready + withheld === 0) {
      this.interrupt();
      if (nowMs - this.#backlogAtMs < windowMs) return;
      this.#release();
      this.#floor = 1;
      this.#stall = "none";
      return;
    }
    this.#backlogAtMs = nowMs;
    const busy = Math.ceil(now.busy);
    // Workers that took nothing at all, as during an outage of theirs, showed no limit.
    if (this.#stall === "now" && now.busy > 0) this.#release();
    // More workers than were found to be enough are at work: the limit has eased.
    if (this.#held && this.limit !== undefined && busy > this.#held.workers && busy >= this.limit && up <= this.limit) {
      this.#hold(busy, { windows: WINDOWS_UNTIL_PROBE, isForWithheld: false });
      this.limit = 2 * busy;
    }

    const isShrinking = up > (this.limit ?? up) && this.#held?.before !== undefined;
    const isBusy = this.#held === undefined && !this.#areTooMany(busy, up);
    if (isShrinking || isBusy) {
      this.interrupt();
      return;
    }
    this.#stretch ??= { fromMs: nowMs, doneBefore: now.done, mostBusy: busy, fewestUp: up, hadReady: false };
    const stretch = this.#stretch;
    stretch.mostBusy = Math.max(stretch.mostBusy, busy);
    stretch.fewestUp = Math.min(stretch.fewestUp, up);
    stretch.hadReady ||= ready > 0;
    if (nowMs - stretch.fromMs < windowMs) return;
    this.interrupt();
    this.#judge(stretch, ((now.done - stretch.doneBefore) * windowMs) / (nowMs - stretch.fromMs));
  }

  #areTooMany(busy: number, up: number): boolean {
    return Math.max(busy, this.#floor) <= MOST_BUSY_PART * up;
  }

  #judge({ mostBusy, fewestUp, hadReady }: Stretch, done: number): void {
    const held = this.#held;
    if (held?.before) {
      this.#verify(held, held.before, done);
    } else if (this.#areTooMany(mostBusy, fewestUp)) {
      const workers = Math.max(mostBusy, this.#floor);
      const windows = held ? Math.min(2 * held.windows, MAX_WINDOWS_UNTIL_PROBE) : WINDOWS_UNTIL_PROBE;
      this.#hold(workers, { windows, isForWithheld: !hadReady }, hadReady ? { up: fewestUp, done } : undefined);
      if (this.#stall === "none" && mostBusy === 0 && done <= 0) this.#stall = "now";
    } else if (held && --held.windowsLeft <= 0 && hadReady && mostBusy >= held.workers) {
      // Only a pool whose workers are all at work at times could use another.
      this.limit = Math.max(this.limit ?? 0, Math.ceil(held.workers / MOST_BUSY_PART));
    }
  }

  #verify(held: Held, before: NonNullable<Held["before"]>, done: number): void {
    held.before = undefined;
    const size = Math.abs(before.done);
    if (before.done - done <= Math.max(TOLERATED_LOSS * size, 2 * Math.sqrt(size), 2)) return;
    const enough = done > 0 ? Math.ceil((held.workers * before.done) / done) : before.up;
    if (enough <= MOST_BUSY_PART * before.up) {
      this.#floor = enough;
      this.#hold(enough, held, before);
    } else {
      this.#release();
      this.#floor = Number.POSITIVE_INFINITY;
    }
  }

  #hold(
    workers: number,
    { windows, isForWithheld }: Pick<Held, "windows" | "isForWithheld">,
    before?: Held["before"],
  ): void {
    this.limit = workers;
    this.#held = { workers, isForWithheld, before, windows, windowsLeft: windows };
    this.interrupt();
  }

  #release(): void {
    this.limit = undefined;
    this.#held = undefined;
    if (this.#stall === "now") this.#stall = "past";
  }
}
