import type { FailedTasks } from "../../ports/queues.js";
import { unknownReading } from "../replies.js";
import type { Broker, Queue, QueueReport } from "../source.js";
import { Connection } from "./connection.js";
import type { Layout, RedisKind } from "./kind.js";
import { Round } from "./round.js";
import type { RedisSource } from "./settings.js";

/**
 * The queues of one Redis database, read in at most two round trips however many there are.
 * Redis drops empty keys and may restart empty, so no queue ever reads as `missing`.
 */
export class RedisBroker implements Broker {
  readonly #connection: Connection;
  readonly #kinds: Readonly<Record<string, RedisKind>>;

  constructor(source: RedisSource, kinds: Readonly<Record<string, RedisKind>>, timeoutMs: number) {
    this.#connection = new Connection(source, timeoutMs);
    this.#kinds = kinds;
  }

  read(queues: readonly Queue[]): Promise<QueueReport[]> {
    return this.#each<QueueReport>(
      queues,
      (layout, queue, round) => layout.read(queue, round),
      (error) => ({ reading: unknownReading(error) }),
    );
  }

  check(queues: readonly Queue[]): Promise<(readonly string[])[]> {
    return this.#each(
      queues,
      async (layout, queue, round) => (await layout.check?.(queue, round)) ?? [],
      () => [],
    );
  }

  /** A layout knows where its library keeps failed jobs, but not what a queue of dead letters holds. */
  async failed(queue: Queue, limit: number): Promise<FailedTasks | undefined> {
    if (queue.isDeadLetter) return undefined;
    const layout = await this.#layoutOf(queue);
    return this.#inRound(async (round) => layout.failed?.(queue, round, limit));
  }

  async retry(queue: Queue): Promise<number | undefined> {
    if (queue.isDeadLetter) return undefined;
    const layout = await this.#layoutOf(queue);
    return this.#inRound(async (round) => layout.retry?.(queue, round));
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** The layouts are loaded first, so that the commands of all queues go out together. */
  async #each<T>(
    queues: readonly Queue[],
    ask: (layout: Layout, queue: Queue, round: Round) => Promise<T>,
    onFailure: (error: unknown) => T,
  ): Promise<T[]> {
    const loading = queues.map((queue) => ({ queue, layout: this.#layoutOf(queue) }));
    await Promise.allSettled(loading.map(({ layout }) => layout));
    return this.#inRound((round) =>
      Promise.all(
        loading.map(({ queue, layout }) => layout.then((found) => ask(found, queue, round)).catch(onFailure)),
      ),
    );
  }

  #inRound<T>(act: (round: Round) => Promise<T>): Promise<T> {
    return this.#connection.use((...senders) => act(new Round(this.#connection.label, ...senders)));
  }

  async #layoutOf({ source }: Queue): Promise<Layout> {
    const kind = this.#kinds[source.kind ?? ""];
    if (!kind) throw new Error(`a Redis queue needs source.kind: ${Object.keys(this.#kinds).join(", ")}`);
    return (await kind.load()).layout;
  }
}
