import { setTimeout as sleep } from "node:timers/promises";

/** Runs a step again and again, with a pause from the end of one to the start of the next. */
export class FixedDelayLoop {
  #pause = new AbortController();
  #isStopped = false;

  /** Resolves once stopped, after the step under way, and rejects when a step does. */
  async run(step: () => Promise<void>, delayMs: () => number): Promise<void> {
    while (!this.#isStopped) {
      this.#pause = new AbortController();
      await step();
      await sleep(delayMs(), undefined, { signal: this.#pause.signal }).catch(() => {});
    }
  }

  /** Cuts the present pause short, or the one after the step under way. */
  wake(): void {
    this.#pause.abort();
  }

  stop(): void {
    this.#isStopped = true;
    this.wake();
  }
}
