import { z } from "zod";
import { HttpClient, HttpError } from "../../http/client.js";
import { count, lenient, parseReply } from "../replies.js";

const PEEKED_BYTES = 1000;

// The API leaves out what it does not know yet, and writes some absent values as `""`, `[]` or `null`.
const queueRow = z.object({
  name: z.string(),
  type: lenient(z.string()),
  state: lenient(z.string()),
  messages_ready: lenient(count),
  messages_unacknowledged: lenient(count),
  consumers: lenient(count),
  head_message_timestamp: lenient(z.number()),
  delivery_limit: lenient(z.union([z.number(), z.literal("unlimited")])),
  message_stats: lenient(
    z.object({
      publish: lenient(count),
      ack: lenient(count),
      deliver_no_ack: lenient(count),
      redeliver: lenient(count),
    }),
  ),
  arguments: lenient(
    z.object({
      "x-consumer-timeout": lenient(count),
      "x-delivery-limit": lenient(z.number()),
      "x-single-active-consumer": lenient(z.boolean()),
    }),
  ),
  policy: lenient(z.string()),
  effective_policy_definition: lenient(
    z.object({ "consumer-timeout": lenient(count), "delivery-limit": lenient(z.number()) }),
  ),
});
const consumerRow = z.object({
  consumer_tag: z.string(),
  queue: z.object({ name: z.string() }),
  channel_details: lenient(z.object({ name: z.string() })),
  ack_required: lenient(z.boolean()),
  exclusive: lenient(z.boolean()),
  prefetch_count: lenient(count),
  consumer_timeout: lenient(count),
});
const channelRow = z.object({ name: z.string(), messages_unacknowledged: lenient(count) });
const messageRow = z.object({
  payload: z.string(),
  payload_encoding: z.string(),
  properties: lenient(
    z.object({ message_id: lenient(z.string()), headers: lenient(z.record(z.string(), z.unknown())) }),
  ),
});
const alarmCheck = z.object({ alarms: z.array(z.object({ node: z.string(), resource: z.string() })).default([]) });
const user = z.object({ name: z.string(), tags: z.union([z.array(z.string()), z.string()]) });

export type QueueRow = z.infer<typeof queueRow>;
export type ConsumerRow = z.infer<typeof consumerRow>;
export type MessageRow = z.infer<typeof messageRow>;
export type Alarm = z.infer<typeof alarmCheck>["alarms"][number];
type ChannelRow = z.infer<typeof channelRow>;

/** One virtual host, as RabbitMQ's management API shows it. Each method is one request. */
export class Management {
  readonly label: string;
  readonly #client: HttpClient;
  readonly #vhost: string;
  readonly #escapedVhost: string;

  constructor(url: string, vhost: string, timeoutMs: number) {
    this.#client = new HttpClient({ name: "RabbitMQ", url, timeoutMs });
    this.label = this.#client.label;
    this.#vhost = vhost;
    this.#escapedVhost = encodeURIComponent(vhost);
  }

  /** Counts from the queues themselves: seconds fresher than the statistics, and there for new queues too. */
  counts(): Promise<QueueRow[]> {
    return this.#get(`queues/${this.#escapedVhost}`, z.array(queueRow), {
      disable_stats: true,
      enable_queue_totals: true,
      columns: "name,type,state,messages_ready,messages_unacknowledged,arguments",
    });
  }

  statistics(): Promise<QueueRow[]> {
    return this.#get(`queues/${this.#escapedVhost}`, z.array(queueRow), {
      columns:
        "name,messages_ready,messages_unacknowledged,consumers,head_message_timestamp," +
        "delivery_limit,policy,effective_policy_definition," +
        "message_stats.publish,message_stats.ack,message_stats.deliver_no_ack,message_stats.redeliver",
    });
  }

  consumers(): Promise<ConsumerRow[]> {
    return this.#get(`consumers/${this.#escapedVhost}`, z.array(consumerRow), {
      columns: "consumer_tag,queue.name,channel_details.name,ack_required,exclusive,prefetch_count,consumer_timeout",
    });
  }

  channels(): Promise<ChannelRow[]> {
    return this.#get(`vhosts/${this.#escapedVhost}/channels`, z.array(channelRow), {
      columns: "name,messages_unacknowledged",
    });
  }

  /** The nodes that are short of memory or disk. */
  async alarms(): Promise<Alarm[]> {
    const { body } = await this.#client.request("GET", "/api/health/checks/alarms", { accept: [503] });
    return parseReply(alarmCheck, body, this.label).alarms;
  }

  /** False while the node starts, or is in maintenance. A version without this check answers 404. */
  async isServing(): Promise<boolean> {
    const path = "/api/health/checks/ready-to-serve-clients";
    return (await this.#client.request("GET", path, { accept: [404, 503] })).status !== 503;
  }

  /** Without one of these tags the API silently leaves out other users' consumers and channels. */
  async seesOtherUsers(): Promise<boolean> {
    const { tags } = await this.#get("whoami", user);
    return tags.includes("monitoring") || tags.includes("administrator");
  }

  async version(): Promise<string> {
    const overview = z.object({ rabbitmq_version: z.string() });
    return (await this.#get("overview", overview, { columns: "rabbitmq_version" })).rabbitmq_version;
  }

  /** Takes the first messages of a queue and puts them back. Gives nothing where the user may not read it. */
  async peek(queue: string, limit: number): Promise<MessageRow[] | undefined> {
    const path = `/api/queues/${this.#escapedVhost}/${encodeURIComponent(queue)}/get`;
    const request = { count: limit, ackmode: "ack_requeue_true", encoding: "auto", truncate: PEEKED_BYTES };
    const { status, body } = await this.#client.request("POST", path, { body: request, accept: [401, 403] });
    return status === 200 ? parseReply(z.array(messageRow), body, this.label) : undefined;
  }

  close(): void {
    this.#client.close();
  }

  async #get<T>(path: string, schema: z.ZodType<T>, query?: Record<string, string | boolean>): Promise<T> {
    try {
      const { body } = await this.#client.request("GET", `/api/${path}`, { query });
      return parseReply(schema, body, this.label);
    } catch (error) {
      const cause = error instanceof HttpError && this.#explain(error);
      throw cause ? new Error(`${this.label} ${cause}`) : error;
    }
  }

  #explain({ status, body }: HttpError): string | undefined {
    const reason = z.object({ reason: z.string() }).safeParse(body).data?.reason ?? "";
    const vhost = `virtual host "${this.#vhost}"`;
    if (status === 404 && reason) return `has no ${vhost}`;
    if (status !== 401) return undefined;
    if (/management user/i.test(reason)) return 'refused the user, who needs the tag "management" or "monitoring"';
    if (/virtual host/i.test(reason)) return `refused the user, who needs a permission entry for ${vhost}`;
    return "refused the user name or password";
  }
}
