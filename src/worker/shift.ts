import { setMaxListeners } from "node:events";
import type { PillClient } from "./pill-client.js";

/** The time in which a worker takes tasks. It ends with the pill, or with a fault of the worker's own. */
export class Shift {
  readonly #ending = new AbortController();
  readonly #pills: PillClient | undefined;
  #fault: unknown;

  constructor(pills?: PillClient) {
    this.#pills = pills;
    setMaxListeners(0, this.ended);
  }

  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  end(): void {
    this.#ending.abort();
  }

  /** Running tasks still finish; `throwIfFailed` then gives the first fault. */
  fail(fault: unknown): void {
    this.#fault ??= fault;
    this.end();
  }

  throwIfFailed(): void {
    if (this.#fault) throw this.#fault;
  }

  /** Asked before every task. A daemon that is away is left to the regular poll, so that tasks do not wait for it. */
  async goesOn(): Promise<boolean> {
    if (!this.ended.aborted && this.#pills?.isAnswering && (await this.#pills.fetchPill(this.ended))) this.end();
    return !this.ended.aborted;
  }
}
