/** Arrivals are kept apart down to this part of the oldest task's age, which bounds the memory of a long backlog. */
const RESOLUTION = 1 / 32;

/** Estimates the age of the oldest ready task from the arrivals, for a queue that serves its tasks in order. */
export class OldestWait {
  /** The ready tasks by when they came, oldest first. */
  #groups: { readonly arrivedAtMs: number; tasks: number }[] = [];
  #ready = 0;

  /** Tasks that were there before the first reading count as having come at `sinceMs`, so their age is a lower bound. */
  observe(ready: number, arrived: number, sinceMs: number, nowMs: number): void {
    const groups = this.#groups;
    const added = Math.min(ready, Math.max(arrived, ready - this.#ready));
    let served = this.#ready + added - ready;
    this.#ready = ready;
    for (let oldest = groups[0]; oldest && served > 0; oldest = groups[0]) {
      const taken = Math.min(served, oldest.tasks);
      served -= taken;
      oldest.tasks -= taken;
      if (oldest.tasks <= 0) groups.shift();
    }
    if (ready === 0) groups.length = 0;
    if (added === 0) return;
    const newest = groups.at(-1);
    // The tasks that are still ready are the last of those that came.
    const arrivedAtMs = nowMs - ((nowMs - sinceMs) * added) / Math.max(added, arrived);
    if (newest && arrivedAtMs - newest.arrivedAtMs < RESOLUTION * this.ageMs(nowMs)) newest.tasks += added;
    else groups.push({ arrivedAtMs, tasks: added });
  }

  ageMs(nowMs: number): number {
    return nowMs - (this.#groups[0]?.arrivedAtMs ?? nowMs);
  }
}
