import { messageOf } from "../../model/problems.js";
import type { QueueSource } from "../../ports/pool-spec.js";
import { parseHttpUrl, urlWith } from "../parsing/values.js";

/** What is wrong with a source's `url`, given its type. */
export function sourceUrlProblem({ type, url }: QueueSource): string | undefined {
  if (type === "embedded") return undefined;
  if (url === undefined) return `is missing, and ${type} queues need it`;
  if (type === "rabbitmq" && /^amqp/i.test(url)) {
    return "must be the address of RabbitMQ's management API, such as http://user:password@host:15672";
  }
  try {
    (type === "redis" ? urlWith("redis", "rediss") : parseHttpUrl)(url);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
