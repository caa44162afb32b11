import type { Message, Options } from "amqplib";
import { ERROR_HEADER } from "../../protocol/rabbitmq.js";

/** A classic queue does not count deliveries, so the count travels with the message. */
const INTERRUPTIONS = "x-poolwright-interruptions";

/** How often a worker has ended, or lost its connection, while it held this task. */
export function interruptionsOf({ fields, properties: { headers } }: Message): number {
  const counted = Math.max(0, Number(headers?.[INTERRUPTIONS]) || 0);
  return counted + (fields.redelivered ? Number(headers?.["x-delivery-count"]) || 1 : 0);
}

/** For a copy at the back of the message's own queue. */
export function requeuedProperties(message: Message): Options.Publish {
  const { headers, ...properties } = copiedProperties(message);
  return { ...properties, headers: { ...headers, [INTERRUPTIONS]: interruptionsOf(message) } };
}

/** For a copy among the failed tasks, where an expiry would lose it. */
export function parkedProperties(message: Message, error: string): Options.Publish {
  const { expiration: _, headers, ...properties } = copiedProperties(message);
  return { ...properties, persistent: true, headers: { ...headers, [ERROR_HEADER]: error } };
}

/** The broker refuses a user id that is not the publisher's, and would route a copy to every queue in `CC` and `BCC`. */
function copiedProperties({ properties: { userId: _, headers = {}, ...properties } }: Message): Options.Publish {
  const { CC, BCC: _bcc, [INTERRUPTIONS]: _ours, "x-delivery-count": _theirs, ...kept } = headers;
  return { ...properties, headers: CC === undefined ? kept : { ...kept, "x-poolwright-cc": CC } };
}
