import type { Action } from "./decisions.js";
import type { Entry, Log } from "./log.js";

const KEPT_PER_POOL = 30;

/** Finds a pool's last actions, however many of other pools came after them. The log is compressed, so SQL cannot. */
export class PoolActions {
  readonly #log: Log<Action>;
  readonly #idsByPool = new Map<string, number[]>();
  #indexedThroughId = 0;

  constructor(log: Log<Action>) {
    this.#log = log;
  }

  /** Newest first. */
  latest(pool: string): Entry<Action>[] {
    for (const { id, value } of this.#log.since(0, this.#indexedThroughId)) {
      this.#idsByPool.set(value.pool, [id, ...(this.#idsByPool.get(value.pool) ?? [])].slice(0, KEPT_PER_POOL));
      this.#indexedThroughId = id;
    }
    return (this.#idsByPool.get(pool) ?? []).flatMap((id) => this.#log.get(id) ?? []);
  }
}
