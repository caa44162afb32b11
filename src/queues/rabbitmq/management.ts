import { z } from "zod";
import { HttpClient, HttpError } from "../../http/client.js";
import { count, parseReply } from "../readings.js";

/** The API leaves out what it does not know yet, and writes some absent values as `""`, `[]` or `null`. */
const lenient = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);

const queueRow = z.object({
  name: z.string(),
  type: lenient(z.string()),
  state: lenient(z.string()),
  messages_ready: lenient(count),
  messages_unacknowledged: lenient(count),
  message_stats: lenient(z.object({ publish: lenient(count), ack: lenient(count), deliver_no_ack: lenient(count) })),
  arguments: lenient(z.object({ "x-consumer-timeout": lenient(count) })),
  effective_policy_definition: lenient(z.object({ "consumer-timeout": lenient(count) })),
});
const consumerRow = z.object({
  consumer_tag: z.string(),
  queue: z.object({ name: z.string() }),
  channel_details: lenient(z.object({ name: z.string() })),
  ack_required: lenient(z.boolean()),
  consumer_timeout: lenient(count),
});
const channelRow = z.object({ name: z.string(), messages_unacknowledged: lenient(count) });
const user = z.object({ name: z.string(), tags: z.union([z.array(z.string()), z.string()]) });

export type QueueRow = z.infer<typeof queueRow>;
export type ConsumerRow = z.infer<typeof consumerRow>;
export type ChannelRow = z.infer<typeof channelRow>;

/** One virtual host, as RabbitMQ's management API shows it. Each method is one request. */
export class Management {
  readonly label: string;
  readonly #client: HttpClient;
  readonly #vhost: string;
  readonly #escapedVhost: string;

  constructor(url: string, vhost: string, timeoutMs: number | undefined) {
    // People paste the address of the API, or of a page of the management UI.
    this.#client = new HttpClient({ name: "RabbitMQ", url: url.replace(/(\/api)?\/?(#\/.*)?$/, ""), timeoutMs });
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
        "name,messages_ready,messages_unacknowledged,effective_policy_definition," +
        "message_stats.publish,message_stats.ack,message_stats.deliver_no_ack",
    });
  }

  consumers(): Promise<ConsumerRow[]> {
    return this.#get(`consumers/${this.#escapedVhost}`, z.array(consumerRow), {
      columns: "consumer_tag,queue.name,channel_details.name,ack_required,consumer_timeout",
    });
  }

  channels(): Promise<ChannelRow[]> {
    return this.#get(`vhosts/${this.#escapedVhost}/channels`, z.array(channelRow), {
      columns: "name,messages_unacknowledged",
    });
  }

  /** Without one of these tags the API silently leaves out other users' consumers and channels. */
  async seesOtherUsers(): Promise<boolean> {
    const { tags } = await this.#get("whoami", user);
    return tags.includes("monitoring") || tags.includes("administrator");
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
