import { parseText } from "../../config/parsing/values.js";
import type { QueueSource } from "../../ports/pool-spec.js";
import type { FailedTasks } from "../../ports/queues.js";
import type { Kind, Queue, QueueReport, SourceSetting } from "../source.js";
import type { Round } from "./round.js";

/** How one library lays its queues out in Redis. A command names one key, so that it works on Redis Cluster. */
export interface Layout<Source extends QueueSource = QueueSource> {
  /** Takes at most two round trips. A rejection makes only this queue unknown. */
  read(queue: Queue<Source>, round: Round): Promise<QueueReport>;
  /** These three are as a `Broker`'s. */
  check?(queue: Queue<Source>, round: Round): Promise<readonly string[]>;
  failed?(queue: Queue<Source>, round: Round, limit: number): Promise<FailedTasks>;
  retry?(queue: Queue<Source>, round: Round): Promise<number>;
}

export interface RedisKind<Source extends QueueSource = QueueSource> extends Kind {
  /** These two are as a `SourceType`'s. */
  namespace?(source: Source): unknown;
  redelivers(source: Source): boolean;
  load(): Promise<{ readonly layout: Layout<Source> }>;
}

/** `queues.prefix`, with what it is to one kind. */
export function prefixSetting(help: string) {
  return { parse: parseText, help } as const satisfies SourceSetting;
}
