/** The longest that a job is kept waiting before room is made for it again. */
const MAX_BACKOFF_MS = 3_600_000;
/** A job that has not been blocked for this long starts with a clean record. */
export const FORGET_JOB_AFTER_MS = 2 * MAX_BACKOFF_MS;

/** What came of giving way to one job of another owner. Room made in vain makes us wait longer before the next try. */
export class BlockedJobRecord {
  /** When the cluster last listed it as blocked. */
  seenAtMs = 0;
  /** Until then it gets no room, for this cause. */
  backoff: { readonly untilMs: number; readonly cause: string } | undefined;

  #timesInVain = 0;
  /** Set while room is kept for it: other owners' cores in use when that began. */
  #givingWay: { readonly foreignCpu: number } | undefined;
  /** The last time that we gave way and it was placed. */
  #placed: { readonly foreignCpu: number; readonly atMs: number } | undefined;
  #untaken: { readonly count: number; readonly sinceMs: number } | undefined;

  /** The cluster no longer lists it as blocked. */
  markPlaced(): void {
    if (this.#givingWay) this.#placed = { ...this.#givingWay, atMs: this.seenAtMs };
    this.#givingWay = this.#untaken = undefined;
  }

  /** A job that is back without holding the room that it was given is in a crash loop. One that has grown is not. */
  markBlocked(nowMs: number, foreignCpu: number, cpu: number, firstBackoffMs: number): void {
    this.seenAtMs = nowMs;
    if (this.#placed && foreignCpu < this.#placed.foreignCpu + cpu / 2) {
      this.#backOff(this.#placed.atMs, firstBackoffMs, "it ended soon after it last got room");
    }
    this.#placed = undefined;
    if (this.backoff && nowMs >= this.backoff.untilMs) this.backoff = undefined;
  }

  /** Room is kept for it. `isFree` says that some of that room could be taken now by one of its `count` instances. */
  markGivenWay(nowMs: number, foreignCpu: number, count: number, isFree: boolean, waitMs: number): void {
    this.#givingWay ??= { foreignCpu };
    if (!isFree) this.#untaken = undefined;
    else if (this.#untaken?.count !== count) this.#untaken = { count, sinceMs: nowMs };
    else if (nowMs - this.#untaken.sinceMs >= waitMs)
      this.#backOff(nowMs, waitMs, "it did not take the room made for it");
  }

  #backOff(fromMs: number, firstMs: number, cause: string): void {
    this.backoff = { untilMs: fromMs + Math.min(MAX_BACKOFF_MS, firstMs * 2 ** ++this.#timesInVain), cause };
    this.#givingWay = this.#untaken = undefined;
  }
}
