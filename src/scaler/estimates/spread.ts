import type { Activity } from "../../ports/queues.js";
import type { Progress } from "./progress.js";

/** Very long tasks are rare, so this looks much further back than the task time does. */
const MEMORY_TASKS = 500;

/**
 * Whether a pool's task times vary so widely that an old task is likely to run on. That is so when the tasks in flight
 * are, on average, older than a whole task usually gets: equal tasks are half as old, and random ones just as old.
 */
export class Spread {
  #busyMs = 0;
  #ageTimesBusyMs = 0;
  #completions = 0;

  observe(activity: ReadonlyMap<string, Activity>, { busyMs, completed }: Progress): void {
    let totalAgeMs = 0;
    let aged = 0;
    for (const { tasks, busyForMs } of activity.values()) {
      if (tasks === 0 || busyForMs === undefined || !(busyForMs >= 0)) continue;
      totalAgeMs += busyForMs;
      aged++;
    }
    const kept = Math.exp(-completed / MEMORY_TASKS);
    this.#busyMs = this.#busyMs * kept + busyMs;
    this.#ageTimesBusyMs = this.#ageTimesBusyMs * kept + (aged > 0 ? (totalAgeMs / aged) * busyMs : 0);
    this.#completions = this.#completions * kept + completed;
  }

  get isUneven(): boolean {
    return this.#ageTimesBusyMs * this.#completions > this.#busyMs ** 2;
  }
}
