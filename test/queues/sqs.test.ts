import { SQS } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { freePorts } from "../support/ports.js";
import { findProgram } from "../support/programs.js";
import { endService, startService } from "../support/service.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne, serveHttp } from "./servers.js";

const MOTO = findProgram("moto_server");
const REGION = "eu-west-1";

/** With these and a loopback endpoint, the SDK looks nowhere else for credentials or a service. */
const FAKE_AWS = {
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: SECRET,
  AWS_SESSION_TOKEN: SECRET,
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_PROFILE: undefined,
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
};

const poolAt = (endpoint: string, name = "q", queue = name) =>
  poolSpec(name, { queue, source: { type: "sqs", region: REGION, endpoint } });
const read = (pool, options = {}) => readOne(openRouter(options), pool);

beforeAll(() => {
  for (const [name, value] of Object.entries(FAKE_AWS)) vi.stubEnv(name, value);
  return () => vi.unstubAllEnvs();
});

describe.skipIf(!MOTO)("SQS, as moto stands in for it", () => {
  let moto: ReturnType<typeof startService>;
  let client: SQS;
  let endpoint: string;
  let queues = 0;
  beforeAll(async () => {
    const port = await freePorts();
    endpoint = `http://127.0.0.1:${port}`;
    moto = startService(MOTO, ["-H", "127.0.0.1", "-p", `${port}`]);
    client = new SQS({ endpoint, region: REGION });
    await waitFor("moto", () => client.listQueues({}));
  });
  afterAll(() => endService(moto));

  const urlOf = async ({ queue }) => (await client.getQueueUrl({ QueueName: queue })).QueueUrl;
  async function create(name = "q", Attributes = {}) {
    const pool = poolAt(endpoint, name, `queue-${++queues}${"FifoQueue" in Attributes ? ".fifo" : ""}`);
    await client.createQueue({ QueueName: pool.queue, Attributes: { VisibilityTimeout: "600", ...Attributes } });
    return pool;
  }
  async function withDeadLetters(name = "q", maxReceiveCount = 2) {
    const deadLetterTargetArn = `arn:aws:sqs:${REGION}:123456789012:${(await create()).queue}`;
    return create(name, { RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount }) });
  }
  async function publish(pool, count: number, DelaySeconds = 0) {
    const Entries = Array.from({ length: count }, (_, id) => ({ Id: `${id}`, MessageBody: "scan", DelaySeconds }));
    await client.sendMessageBatch({ QueueUrl: await urlOf(pool), Entries });
  }
  async function take(pool) {
    const QueueUrl = await urlOf(pool);
    const [{ ReceiptHandle }] = (await client.receiveMessage({ QueueUrl })).Messages;
    // This saves waiting for the visibility timeout.
    const die = () => client.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
    async function fail() {
      await die();
      await waitFor(
        "the redrive",
        async () => !(await client.receiveMessage({ QueueUrl, VisibilityTimeout: 0 })).Messages?.length,
      );
    }
    return { finish: () => client.deleteMessage({ QueueUrl, ReceiptHandle }), die, fail };
  }

  const traits = { inFlight: true, counters: false, activity: false, redelivers: true, missing: true, remote: true };
  queuesContract("SQS", { ...traits, failures: "counted" }, () => ({
    ...{ publish, take, queues: openRouter() },
    pool: (name) => withDeadLetters(name),
    missingPool: () => poolAt(endpoint, "absent"),
    unreachablePool: async () => poolAt(`http://127.0.0.1:${await freePorts()}`),
  }));

  it("counts no delayed message, and finds a queue by its name, URL or ARN", async () => {
    const pool = await create();
    await publish(pool, 2);
    await publish(pool, 1, 900);
    for (const queue of [pool.queue, await urlOf(pool), `arn:aws:sqs:${REGION}:123456789012:${pool.queue}`]) {
      expect(await read({ ...pool, queue })).toMatchObject({ ready: 2, inFlight: 0, lagMs: 60_000 });
    }
  });

  it("does not promise to redeliver where the first return is dead-lettered", async () => {
    const [pool, router] = [await withDeadLetters("q", 1), openRouter()];
    await readOne(router, pool);
    expect(router.redelivers(pool)).toBe(false);
  });

  it("warns of a dead-letter queue that cannot be read, and then counts no failed tasks", async () => {
    const letters = await create();
    const deadLetterTargetArn = `arn:aws:sqs:${REGION}:123456789012:${letters.queue}`;
    const pool = await create("q", { RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount: 2 }) });
    await client.deleteQueue({ QueueUrl: await urlOf(letters) });
    expect(await read(pool)).toMatchObject({ ready: 0, warnings: [expect.stringContaining(letters.queue)] });
    await expect(openRouter().failed(pool, 10)).rejects.toThrow("its dead-letter queue cannot be read");
  });

  it("advises on a short visibility timeout, message groups and failures that show nowhere", async () => {
    const pool = await create("q", { FifoQueue: "true", VisibilityTimeout: "30" });
    expect((await openRouter().check([pool])).map(({ message }) => message)).toEqual(
      ["visibility timeout of 30s", "message group", "no dead-letter queue"].map((text) =>
        expect.stringContaining(text),
      ),
    );
  });
});

describe("SQS, in answers that moto never gives", () => {
  async function answering(status: number, body: object) {
    const targets: string[] = [];
    const { host } = await serveHttp((request, response) => {
      targets.push(`${request.headers["x-amz-target"]}`);
      response.writeHead(status, { "content-type": "application/x-amz-json-1.0" }).end(JSON.stringify(body));
    });
    return { endpoint: `http://${host}`, targets };
  }

  it.each([
    ["InvalidClientTokenId", `The canonical string was x-amz-security-token:${SECRET}`, "refused the credentials"],
    ["AccessDenied", "The role may not perform sqs:getqueueurl", "sqs:getqueueurl"],
    ["QueueDoesNotExist", "The specified queue does not exist or you do not have access to it.", "not have access"],
  ])("is unknown after %s", async (__type, message, cause) => {
    const reading = await read(poolAt((await answering(400, { __type, message })).endpoint));
    expect(reading).toEqual({ kind: "unknown", cause: expect.stringContaining(cause) });
    expect(reading.cause).not.toContain(SECRET);
  });

  it("asks only for attributes, once a queue, and only at its endpoint", async () => {
    const elsewhere = await answering(500, {});
    const Attributes = { ApproximateNumberOfMessages: "3", ApproximateNumberOfMessagesNotVisible: "0" };
    const { endpoint, targets } = await answering(200, { QueueUrl: `${elsewhere.endpoint}/1/q`, Attributes });
    const router = openRouter();
    for (let round = 0; round < 2; round++) await router.read([poolAt(endpoint, "a", "q"), poolAt(endpoint, "b", "q")]);
    expect(targets).toEqual(
      ["GetQueueUrl", "GetQueueAttributes", "GetQueueAttributes"].map((name) => `AmazonSQS.${name}`),
    );
    expect(elsewhere.targets).toEqual([]);
  });

  it("gives up on a service that never answers", async () => {
    const { host } = await serveHttp(() => {});
    expect(await read(poolAt(`http://${host}`), { timeoutMs: 200 })).toMatchObject({
      cause: expect.stringContaining("did not answer within 200 ms"),
    });
  });
});
