import { setTimeout as sleep } from "node:timers/promises";
import type { QueueSource } from "../ports/pool-spec.js";
import { sourceProblem, typeOf } from "./declarations.js";
import { unknownReading } from "./replies.js";
import type { Broker, BrokerOptions, Queue, QueueReport } from "./source.js";

/** How long an iteration waits for a broker that failed last time. Its answer may still clear it for the next. */
const WAIT_AFTER_FAILURE_MS = 1_000;

/** A broker that is opened when it is first used, and that cannot hold up every iteration while it hangs. */
export class BrokerConnection {
  readonly #source: QueueSource;
  readonly #options: BrokerOptions;
  #broker: Promise<Broker> | undefined;
  /** Why its last read failed. */
  #failure: QueueReport | undefined;
  /** Reads that have not ended, which an iteration may have stopped waiting for. */
  #pendingReads = 0;

  constructor(source: QueueSource, options: BrokerOptions) {
    this.#source = source;
    this.#options = options;
  }

  broker(): Promise<Broker> {
    this.#broker ??= this.#open();
    return this.#broker;
  }

  /** Never rejects. */
  async read(queues: readonly Queue[]): Promise<Map<Queue, QueueReport>> {
    let reports: readonly QueueReport[] | undefined;
    if (!this.#failure) reports = await this.#attempt(queues);
    else if (this.#pendingReads === 0) {
      reports = await Promise.race([this.#attempt(queues), sleep(WAIT_AFTER_FAILURE_MS, undefined, { ref: false })]);
    }
    const absent = this.#failure ?? { reading: unknownReading("its queue source gave no figures") };
    return new Map(queues.map((queue, at) => [queue, reports?.[at] ?? absent]));
  }

  async close(): Promise<void> {
    await (await this.#broker)?.close();
  }

  async #open(): Promise<Broker> {
    const problem = sourceProblem(this.#source);
    if (problem) throw new Error(`source.${problem.key} ${problem.message}`);
    return typeOf(this.#source).open(this.#source, this.#options);
  }

  async #attempt(queues: readonly Queue[]): Promise<readonly QueueReport[] | undefined> {
    this.#pendingReads++;
    try {
      const reports = await (await this.broker()).read(queues);
      this.#failure = undefined;
      return reports;
    } catch (error) {
      this.#failure = { reading: unknownReading(error) };
      return undefined;
    } finally {
      this.#pendingReads--;
    }
  }
}
