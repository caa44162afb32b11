import { setMaxListeners } from "node:events";
import type { PillClient } from "./pill-client.js";

/** Whether a worker still takes tasks. The pill closes it, and so does a fault of the worker's own. */
export class Intake {
  readonly #closing = new AbortController();
  readonly #pills: PillClient | undefined;
  #fault: unknown;

  constructor(pills?: PillClient) {
    this.#pills = pills;
    setMaxListeners(0, this.closed);
  }

  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  close(): void {
    this.#closing.abort();
  }

  /** Running tasks still finish; `throwIfFailed` then gives the first fault. */
  fail(fault: unknown): void {
    this.#fault ??= fault;
    this.close();
  }

  throwIfFailed(): void {
    if (this.#fault) throw this.#fault;
  }

  /** Asked before every task. A daemon that is away is left to the regular poll, so that tasks do not wait for it. */
  async isStillOpen(): Promise<boolean> {
    if (!this.closed.aborted && this.#pills?.isAnswering && (await this.#pills.fetchPill(this.closed))) this.close();
    return !this.closed.aborted;
  }
}
