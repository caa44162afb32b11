import type { PoolSpec, QueueSource } from "../ports/pool-spec.js";
import type { Queues } from "../ports/queues.js";
import { HttpQueues } from "./http/queues.js";
import { RabbitMqQueues } from "./rabbitmq/queues.js";
import { readingProblems } from "./readings.js";
import { RedisQueues } from "./redis/queues.js";

export interface SourceOptions {
  /** The daemon's own task service. It stays its owner's to close. */
  readonly embedded?: Queues | undefined;
  /** `tasks.max-duration`. */
  readonly maxDurationMs: number;
  /** For each request to a source. */
  readonly timeoutMs?: number | undefined;
}

const ADDRESSES = {
  rabbitmq: { scheme: /^https?:$/, example: "the management API's, such as http://user:password@host:15672" },
  redis: { scheme: /^rediss?:$/, example: "one such as redis://:password@host:6379/0" },
  http: { scheme: /^https?:$/, example: "one such as https://host/queues" },
};

/** Connects to nothing yet, and never throws: a source that cannot be opened says so when it is read. */
export function openSource({ type, url = "", vhost }: QueueSource, options: SourceOptions): Queues {
  const { embedded, maxDurationMs, timeoutMs } = options;
  if (type === "embedded") return embedded ?? unusable("the embedded task service is not running");
  const { scheme, example } = ADDRESSES[type];
  if (!scheme.test(URL.parse(url)?.protocol ?? "")) {
    return unusable(`a queue source of type ${type} needs a URL in queues.url or source.url: ${example}`);
  }
  if (type === "rabbitmq") return new RabbitMqQueues({ url, vhost, maxDurationMs, timeoutMs });
  return type === "redis" ? new RedisQueues({ url, timeoutMs }) : new HttpQueues({ url, timeoutMs });
}

function unusable(cause: string): Queues {
  const read = (): Promise<never> => Promise.reject(new Error(cause));
  return {
    read,
    redelivers: () => false,
    check: (pools: readonly PoolSpec[]) => readingProblems(pools, read()),
    close: async () => {},
  };
}
