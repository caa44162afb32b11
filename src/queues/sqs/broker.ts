import { once, setMaxListeners } from "node:events";
import { GetQueueAttributesCommand, GetQueueUrlCommand, SQSClient, SQSServiceException } from "@aws-sdk/client-sqs";
import { z } from "zod";
import { withoutSecrets } from "../../http/client.js";
import { formatDuration } from "../../model/format.js";
import { messageOf } from "../../model/problems.js";
import { count, parseJson, parseReply, unknownReading } from "../replies.js";
import type { Broker, BrokerOptions, Queue, QueueReport } from "../source.js";
import type { SqsSource } from "./settings.js";

/** AWS says that its counts may need this long to settle. */
const LAG_MS = 60_000;
const MISSING = /^(QueueDoesNotExist|AWS\.SimpleQueueService\.NonExistentQueue)$/;
const REFUSED = /Token|Signature|Security|UnrecognizedClient|AccessKey/;

const countText = z.string().transform(Number).pipe(count);
const attributesSchema = z.object({
  ApproximateNumberOfMessages: countText,
  ApproximateNumberOfMessagesNotVisible: countText,
  VisibilityTimeout: countText.optional(),
  FifoQueue: z.string().optional(),
  RedrivePolicy: z.string().optional(),
});
type Attributes = z.infer<typeof attributesSchema>;

const redrivePolicy = z.object({ deadLetterTargetArn: z.string(), maxReceiveCount: z.coerce.number() });

/** Gives the attributes of a queue, by its name, URL or ARN. */
type AttributesOf = (queue: string) => Promise<Attributes>;

/** Asks only for attributes, once a queue. Receiving a message to look at it would count towards its dead-lettering. */
export class SqsBroker implements Broker<SqsSource> {
  readonly #client: SQSClient;
  readonly #label: string;
  readonly #timeoutMs: number;
  readonly #maxDurationMs: number;
  readonly #urls = new Map<string, string | undefined>();

  constructor({ region, endpoint }: SqsSource, { timeoutMs, maxDurationMs }: BrokerOptions) {
    // On Node 20 the SDK would print a notice among the log's JSON lines.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    this.#client = new SQSClient({
      ...(region && { region }),
      ...(endpoint && { endpoint }),
      // Otherwise signed requests would go to whichever host a queue's URL names.
      useQueueUrlAsEndpoint: false,
      maxAttempts: 2,
    });
    this.#label = endpoint ? `SQS at ${withoutSecrets(endpoint)}` : `SQS${region ? ` in ${region}` : ""}`;
    this.#timeoutMs = timeoutMs;
    this.#maxDurationMs = maxDurationMs;
  }

  async read(queues: readonly Queue[]): Promise<QueueReport[]> {
    const signal = AbortSignal.timeout(this.#timeoutMs);
    setMaxListeners(0, signal);
    const asked = new Map<string, Promise<Attributes>>();
    const attributesOf: AttributesOf = (queue) => {
      const attributes = asked.get(queue) ?? this.#attributes(queue, signal);
      asked.set(queue, attributes);
      return attributes;
    };
    const reports = Promise.all(queues.map((queue) => this.#report(queue, attributesOf)));
    // The signal ends requests, but not the search for credentials.
    const answered = await Promise.race([reports, once(signal, "abort").then(() => undefined)]).catch((error) => {
      if (!signal.aborted) throw new Error(`${this.#label} cannot be used: ${messageOf(error) || error.code}`);
    });
    if (!answered) throw new Error(`${this.#label} did not answer within ${this.#timeoutMs} ms`);
    return answered;
  }

  async close(): Promise<void> {
    this.#client.destroy();
  }

  async #report(
    { name, isDeadLetter }: Pick<Queue, "name" | "isDeadLetter">,
    attributesOf: AttributesOf,
  ): Promise<QueueReport> {
    try {
      const attributes = await attributesOf(name);
      const policy = isDeadLetter ? undefined : parseJson(redrivePolicy, attributes.RedrivePolicy ?? null);
      const deadLetters =
        policy && (await this.#report({ name: policy.deadLetterTargetArn, isDeadLetter: true }, attributesOf));
      const letters = deadLetters?.reading;
      const unread =
        letters && letters.kind !== "known" ? `its dead-letter queue cannot be read: ${letters.cause}` : undefined;
      return {
        reading: {
          kind: "known",
          ready: attributes.ApproximateNumberOfMessages,
          inFlight: attributes.ApproximateNumberOfMessagesNotVisible,
          lagMs: LAG_MS,
          failures: letters?.kind === "known" ? { held: letters.ready + (letters.inFlight ?? 0) } : undefined,
          warnings: unread === undefined ? undefined : [unread],
        },
        whyFailuresAreUnknown: unread,
        redelivers: policy?.maxReceiveCount !== 1,
        advice: this.#adviceOn(attributes),
      };
    } catch (error) {
      if (!(error instanceof SQSServiceException)) throw error;
      // AWS also gives this error, in other words, for a queue that the role may not see.
      const isMissing = MISSING.test(error.name) && !/access/i.test(error.message);
      if (isMissing) return { reading: { kind: "missing", cause: `${this.#label} has no queue "${name}"` } };
      // The text of a refusal may quote the request, with its session token.
      const cause = REFUSED.test(error.name) ? "refused the credentials" : `answered for "${name}": ${error.message}`;
      return { reading: unknownReading(`${this.#label} ${cause} (${error.name})`) };
    }
  }

  #adviceOn({ VisibilityTimeout: seconds = Infinity, FifoQueue, RedrivePolicy }: Attributes): string[] {
    return [
      seconds * 1000 < this.#maxDurationMs &&
        `a task runs twice if it outlasts the visibility timeout of ${formatDuration(seconds * 1000)}, unless its worker extends that`,
      FifoQueue === "true" &&
        "a FIFO queue runs one task at a time in each message group, and does not show how many there are: set max to that",
      !RedrivePolicy &&
        "the queue has no dead-letter queue, so a failing task returns until it expires, and shows nowhere",
    ].filter((advice) => advice !== false);
  }

  async #attributes(queue: string, abortSignal: AbortSignal): Promise<Attributes> {
    const QueueUrl = await this.#urlOf(queue, abortSignal);
    const command = new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["All"] });
    return parseReply(attributesSchema, (await this.#client.send(command, { abortSignal })).Attributes, "it");
  }

  async #urlOf(queue: string, abortSignal: AbortSignal): Promise<string | undefined> {
    if (/^https?:\/\//.test(queue)) return queue;
    if (!this.#urls.has(queue)) {
      const [, QueueOwnerAWSAccountId, QueueName = queue] = /^arn:.*:(\d+):([^:]+)$/.exec(queue) ?? [];
      const command = new GetQueueUrlCommand({ QueueName, QueueOwnerAWSAccountId });
      this.#urls.set(queue, (await this.#client.send(command, { abortSignal })).QueueUrl);
    }
    return this.#urls.get(queue);
  }
}
