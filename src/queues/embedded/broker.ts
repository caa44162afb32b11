import type { FailedTasks, TaskSource } from "../../ports/queues.js";
import type { Broker, Queue, QueueReport } from "../source.js";

/** The embedded task service. Every queue exists, so none is ever missing. */
export class EmbeddedBroker implements Broker {
  readonly #tasks: TaskSource;

  constructor(tasks: TaskSource) {
    this.#tasks = tasks;
  }

  async read(queues: readonly Queue[]): Promise<QueueReport[]> {
    const figures = await this.#tasks.figures(queues.map(({ name }) => name));
    return figures.map((reading) => ({ reading }));
  }

  async failed({ name, isDeadLetter }: Queue, limit: number): Promise<FailedTasks | undefined> {
    return isDeadLetter ? undefined : this.#tasks.failedTasks?.(name, limit);
  }

  async retry({ name, isDeadLetter }: Queue): Promise<number | undefined> {
    return isDeadLetter ? undefined : this.#tasks.retryFailed?.(name);
  }

  async close(): Promise<void> {}
}
