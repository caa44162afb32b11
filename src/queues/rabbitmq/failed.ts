import { z } from "zod";
import { withoutSecrets } from "../../http/client.js";
import { messageOf } from "../../model/problems.js";
import type { FailedTask } from "../../ports/queues.js";
import { ERROR_HEADER } from "../../protocol/rabbitmq.js";
import { excerpt, lenient } from "../replies.js";
import { epochMs } from "../timestamps.js";
import type { MessageRow } from "./management.js";

const CONNECT_TIMEOUT_MS = 10_000;
/** The marks of a task's earlier life, and the headers that would route copies of it to other queues. */
const STALE_HEADERS = /^(x-poolwright-|x-(first-|last-)?death|x-delivery-count$|x-acquired-count$|B?CC$)/;

/** The broker's record of a dead letter, the latest event first. */
const deaths = z.array(z.object({ queue: z.string(), reason: z.string(), time: lenient(z.number()) }));

export function failedTaskOf({ payload, payload_encoding: encoding, properties }: MessageRow, at: number): FailedTask {
  const headers = properties?.headers ?? {};
  const death = deaths.safeParse(headers["x-death"]).data?.[0];
  const error = headers[ERROR_HEADER];
  return {
    id: properties?.message_id ?? String(at + 1),
    payload: excerpt(encoding === "base64" ? Buffer.from(payload, "base64").toString() : payload),
    cause: typeof error === "string" ? excerpt(error) : death && `dead-lettered from ${death.queue}: ${death.reason}`,
    failedAtMs: death?.time && epochMs(death.time),
  };
}

/**
 * Moves the messages that `from` holds now back to the one of `targets` that they came from, or else to the first.
 * Each leaves only once the broker has confirmed its copy, so a failure can double one and never loses one.
 */
export async function moveBack(url: string, from: string, targets: readonly string[]): Promise<number> {
  const { connect } = await import("amqplib");
  let moved = 0;
  try {
    const connection = await connect(url, { timeout: CONNECT_TIMEOUT_MS, noDelay: true });
    // A broker that is short of memory or disk would hold the copy unconfirmed for as long as that lasts.
    const broken = new Promise<never>((_, reject) => {
      connection.on("error", reject).on("blocked", (cause) => reject(new Error(`it takes no messages: ${cause}`)));
    });
    const move = async (): Promise<void> => {
      const channel = await connection.createConfirmChannel();
      let wasReturned = false;
      // The call that caused an error rejects with it too.
      channel.on("error", () => {}).on("return", () => (wasReturned = true));
      const { messageCount } = await channel.checkQueue(from);
      for (; moved < messageCount; moved++) {
        const message = await channel.get(from);
        if (!message) break;
        const { userId: _publisher, headers = {}, ...properties } = message.properties;
        const origin = deaths.safeParse(headers["x-death"]).data?.find(({ queue }) => targets.includes(queue))?.queue;
        const target = origin ?? targets[0] ?? "";
        const kept = Object.fromEntries(Object.entries(headers).filter(([name]) => !STALE_HEADERS.test(name)));
        channel.sendToQueue(target, message.content, { ...properties, headers: kept, mandatory: true });
        await channel.waitForConfirms();
        if (wasReturned) throw new Error(`there is no queue "${target}"`);
        channel.ack(message);
      }
      // Closing only the connection would drop the last acknowledgement.
      await channel.close();
    };
    await Promise.race([move(), broken]).finally(() => void connection.close().catch(() => {}));
    return moved;
  } catch (error) {
    throw new Error(`RabbitMQ at ${withoutSecrets(url)} failed after ${moved} tasks were retried: ${messageOf(error)}`);
  }
}
