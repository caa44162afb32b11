import { messageOf, type Problem } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { Ending, QueueFigures, QueueReading, Queues } from "../../ports/queues.js";
import { openStore, type StoreLocation } from "../../tasks/store/open.js";
import { storedFigures } from "../../tasks/stored-queues.js";

/** The task service, or a view of its store. */
export interface TaskSource {
  /** In the order of the names. */
  figures(queues: readonly string[]): Promise<QueueFigures[]>;
  workerEnded?(workerId: string, ending: Ending): Promise<void>;
}

/** The embedded task service as the scaler sees it. Every queue exists, so none is ever missing. */
export class EmbeddedQueues implements Queues {
  readonly #source: TaskSource;

  /** The source stays its owner's to close. */
  constructor(source: TaskSource) {
    this.#source = source;
  }

  /** Reads the store at `location` afresh each time, with or without a daemon, and creates and changes nothing. */
  static readOnly(location: StoreLocation): EmbeddedQueues {
    return new EmbeddedQueues({
      async figures(queues) {
        const store = await openStore(location, { readOnly: true });
        try {
          return await storedFigures(store, queues, Date.now());
        } catch (error) {
          throw new Error(`cannot read the task store ${store.label}: ${messageOf(error)}`);
        } finally {
          await store.close();
        }
      },
    });
  }

  async read(pools: readonly PoolSpec[]): Promise<ReadonlyMap<string, QueueReading>> {
    let cause = "the task service gave no figures";
    const figures = await this.#source.figures(pools.map(({ queue }) => queue)).catch((error) => {
      cause = messageOf(error);
      return [];
    });
    return new Map(pools.map(({ name }, at) => [name, figures[at] ?? { kind: "unknown", cause }]));
  }

  redelivers(): boolean {
    return true;
  }

  async workerEnded(workerId: string, ending: Ending): Promise<void> {
    await this.#source.workerEnded?.(workerId, ending);
  }

  check(): Promise<Problem[]> {
    return this.#source.figures([]).then(
      () => [],
      (error) => [{ severity: "error", message: messageOf(error) }],
    );
  }

  async close(): Promise<void> {}
}
