import { connect } from "amqplib";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { timeoutAdvice } from "../../src/queues/rabbitmq/advice.js";
import { readingOf } from "../../src/queues/rabbitmq/figures.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { OPENSSL } from "../support/certificate.js";
import { freePorts } from "../support/ports.js";
import { RABBITMQ, type RabbitMq, startRabbitMq } from "../support/rabbitmq.js";
import { waitFor } from "../support/wait.js";
import { captureWarnings, heldAttempts, startWorker } from "../worker/in-process.js";
import { rabbitMqWorkerTests } from "../worker/rabbitmq.js";
import { rabbitMqDaemonTests } from "./rabbitmq-daemon.js";
import { openRouter, readOne, relayTo, serveHttp } from "./servers.js";

let rabbitmq: RabbitMq;
let queuesMade = 0;
const poolOf = (name, source = {}) => poolSpec(name, { source: { type: "rabbitmq", url: rabbitmq.url, ...source } });
const messages = async (pools, options = {}) => (await openRouter(options).check(pools)).map(({ message }) => message);

const POLL = { timeout: 60_000, interval: 200 };

const declare = (queue, type, others = {}) =>
  rabbitmq.withChannel((channel) =>
    channel.assertQueue(queue, { durable: true, arguments: { "x-queue-type": type, ...others } }),
  );
const send = (queue, payloads) =>
  rabbitmq.withChannel(async (channel) => payloads.map((payload) => channel.sendToQueue(queue, Buffer.from(payload))));

async function consume(queue, options) {
  const connection = await connect(rabbitmq.amqpUrl);
  const die = () => connection.close().catch(() => {});
  onTestFinished(die);
  const channel = await connection.createChannel();
  await channel.prefetch(1);
  const message = await new Promise((resolve) => channel.consume(queue, resolve, options));
  return { finish: () => channel.cancel(options.consumerTag).then(() => channel.ack(message)), die };
}

describe.skipIf(!RABBITMQ || !OPENSSL)("RabbitMQ", () => {
  beforeAll(async () => {
    rabbitmq = await startRabbitMq({ statisticsMs: 200, withTls: true });
  });
  afterAll(() => rabbitmq.stop());

  const traits = { inFlight: true, counters: true, activity: true, redelivers: true, missing: true, remote: true };
  for (const type of ["classic", "quorum"]) {
    queuesContract(`a ${type} queue`, traits, () => ({
      queues: openRouter(),
      async pool(name) {
        const pool = { ...poolOf(name), queue: `${name} ${queuesMade++}` };
        await declare(pool.queue, type);
        return pool;
      },
      publish: (pool, count) => send(pool.queue, Array(count).fill("task")),
      take: (pool, consumerTag) => consume(pool.queue, { consumerTag }),
      missingPool: () => poolOf("no such queue"),
      unreachablePool: async () => poolOf("q", { url: `http://me:${SECRET}@127.0.0.1:${await freePorts()}` }),
    }));
  }

  it.each(["a b", "100%", "a/b", "%2F"])("counts a new queue at once, in the virtual host %j", async (vhost) => {
    await rabbitmq.api("PUT", `vhosts/${encodeURIComponent(vhost)}`);
    await rabbitmq.publish(vhost, ["1", "2"], vhost);
    expect(await readOne(openRouter(), poolOf(vhost, { vhost }))).toMatchObject({ ready: 2, inFlight: 0, lagMs: 100 });
  });

  it.each(["/", "/api", "/api/", "/#/queues"])("takes a URL that ends in %s", async (ending) => {
    await rabbitmq.publish("pasted");
    expect(await readOne(openRouter(), poolOf("pasted", { url: rabbitmq.url + ending }))).toMatchObject({ ready: 0 });
  });

  it("makes five requests an iteration for any number of pools, over connections that it keeps", async () => {
    const relay = await relayTo(rabbitmq.url);
    const pools = Array.from({ length: 50 }, (_, at) => poolOf(`absent-${at}`, { url: relay.url }));
    const router = openRouter();
    for (let poll = 0; poll < 10; poll++) await router.read(pools);
    // It asks once who the user is, and makes sure once that the queues are missing.
    expect(relay.traffic.sent.match(/GET \//g)).toHaveLength(56);
    expect(relay.sockets.size).toBeLessThanOrEqual(5);
    await router.close();
    await waitFor("connections to close", () => relay.sockets.size === 0);
  });

  it("names each missing right in one message, and works with the least", async () => {
    await rabbitmq.publish("guarded", ["1"]);
    const urlWith = (password) => rabbitmq.url.replace("guest:guest", `scaler:${encodeURIComponent(password)}`);
    const poolsWith = (source) => ["a", "b"].map((name) => ({ ...poolOf(name, source), queue: "guarded" }));
    const pools = poolsWith({ url: urlWith("p@ss/100%") });
    const says = (cause) => [expect.stringMatching(new RegExp(`^pools a, b: .*${cause}`))];
    await rabbitmq.api("PUT", "users/scaler", { password: "p@ss/100%", tags: "" });
    expect(await messages(poolsWith({ url: urlWith(SECRET) }))).toEqual(says("refused the user name or password$"));
    expect(await messages(pools)).toEqual(says('needs the tag "management"'));
    await rabbitmq.api("PUT", "users/scaler", { password: "p@ss/100%", tags: "management" });
    expect(await messages(pools)).toEqual(says('a permission entry for virtual host "/"'));
    await rabbitmq.api("PUT", "permissions/%2F/scaler", { configure: "^$", write: "^$", read: "^$" });
    expect(await messages(pools)).toEqual(says('needs the tag "monitoring"'));
    expect(await readOne(openRouter(), pools[0])).toMatchObject({ ready: 1 });
    const lost = await readOne(openRouter(), poolOf("guarded", { vhost: "typo" }));
    expect(lost).toEqual({ kind: "unknown", cause: expect.stringContaining('has no virtual host "typo"') });
  });

  it("warns of a memory alarm while it lasts, whichever tag the user has", async () => {
    await rabbitmq.publish("stalled");
    await rabbitmq.api("PUT", "users/manager", { password: "manager", tags: "management" });
    await rabbitmq.api("PUT", "permissions/%2F/manager", { configure: "^$", write: "^$", read: "^$" });
    const pool = poolOf("stalled", { url: rabbitmq.url.replace("guest:guest", "manager:manager") });
    const warnings = async () => (await readOne(openRouter(), pool)).warnings;
    const clear = await rabbitmq.raiseMemoryAlarm();
    await expect.poll(warnings, POLL).toEqual([expect.stringMatching(/has a memory alarm on n\d+@localhost/)]);
    await clear();
    await expect.poll(warnings, POLL).toEqual([]);
  });

  it("warns when a task may outlast the acknowledgement timeout", async () => {
    const timeouts = { plain: undefined, short: 600_000, long: 86_400_000 };
    for (const [name, timeoutMs] of Object.entries(timeouts)) {
      await rabbitmq.api("PUT", `queues/%2F/${name}`, {
        durable: true,
        arguments: { "x-consumer-timeout": timeoutMs },
      });
    }
    const check = () =>
      messages(
        Object.keys(timeouts).map((name) => poolOf(name)),
        { maxDurationMs: 43_200_000 },
      );
    const short = expect.stringMatching(/^pool short: .*\(10m\) is below tasks.max-duration \(12h\)/);
    expect(await check()).toEqual([expect.stringMatching(/^pool plain: .*\(30m by default\).* 43200000/), short]);
    await rabbitmq.api("PUT", "policies/%2F/patient", { pattern: "^plain$", definition: { "consumer-timeout": 5e7 } });
    await expect.poll(check, { timeout: 60_000, interval: 200 }).toEqual([short]);
  });

  it("advises adding to a queue's policy, since a second would not apply", async () => {
    await rabbitmq.publish("ruled");
    await rabbitmq.api("PUT", "policies/%2F/letters", { pattern: "^ruled$", definition: { "max-length": 99 } });
    await expect
      .poll(() => messages([poolOf("ruled")], { maxDurationMs: 43_200_000 }), POLL)
      .toEqual([expect.stringContaining(`Add "consumer-timeout": 43200000 to the queue's policy "letters"`)]);
  });

  it("kills no worker on the word of a user who cannot see its consumer, until a task is acknowledged", async () => {
    await rabbitmq.api("PUT", "users/blind", { password: "blind", tags: "management" });
    await rabbitmq.api("PUT", "permissions/%2F/blind", { configure: "^$", write: "^$", read: "^$" });
    const url = rabbitmq.url.replace("guest:guest", "blind:blind");
    const [router, careless, careful] = [openRouter(), poolOf("careless", { url }), poolOf("careful", { url })];
    const redelivery = () =>
      router.read([careless, careful]).then(() => [careless, careful].map((pool) => router.redelivers(pool)));
    for (const { queue } of [careless, careful]) await rabbitmq.publish(queue, ["1"]);
    expect(await redelivery()).toEqual([false, false]);
    await consume(careless.queue, { consumerTag: "w1", noAck: true });
    await consume(careful.queue, { consumerTag: "w2" });
    await waitFor("the hidden consumer to show", async () => (await readOne(router, careless)).inFlight === null);
    await expect.poll(redelivery, POLL).toEqual([false, true]);
  });

  it("gives the age of a stamped task, but not while a running one may be the oldest", async () => {
    const pool = poolOf("stamped");
    await rabbitmq.publish(pool.queue);
    const timestamp = Math.floor(Date.now() / 1000) - 3600;
    await rabbitmq.withChannel(async (channel) =>
      [1, 2].map(() => channel.sendToQueue(pool.queue, Buffer.alloc(0), { timestamp })),
    );
    const hours = async () => Math.round((await readOne(openRouter(), pool)).oldestReadyMs / 3_600_000);
    await expect.poll(hours, POLL).toBe(1);
    await consume(pool.queue, { consumerTag: "w1" });
    expect(await readOne(openRouter(), pool)).toMatchObject({ ready: 1, oldestReadyMs: undefined });
  });

  it.each(["classic", "quorum"])("counts and retries the letters of a %s dead-letter queue", async (type) => {
    const [first, queue, deadLetterQueue] = [`${type} first`, `${type} second`, `${type} dead`];
    await declare(first, "quorum");
    await declare(deadLetterQueue, type);
    const lettering = {
      "x-delivery-limit": 1,
      "x-dead-letter-exchange": "",
      "x-dead-letter-routing-key": deadLetterQueue,
    };
    await declare(queue, "quorum", lettering);
    const fields = { queue: first, lowerQueues: [queue], deadLetterQueue };
    const [router, pool] = [openRouter(), { ...poolOf("lettered", { amqpUrl: rabbitmq.amqpUrl }), ...fields }];
    const reading = (of = pool) => readOne(router, of);
    await send(queue, ["poison"]);
    for (const attempt of [1, 2]) await (await consume(queue, { consumerTag: `w${attempt}` })).die();
    await expect.poll(reading, POLL).toMatchObject({ ready: 0, inFlight: 0, failures: { held: 1, total: 2 } });
    expect((await reading(poolOf(queue))).failures).toMatchObject({
      maxAttempts: 2,
      advice: expect.stringContaining("delivery-limit"),
    });

    const listed = [
      { payload: "poison", cause: `dead-lettered from ${queue}: delivery_limit`, failedAtMs: expect.any(Number) },
    ];
    const shown =
      type === "classic" ? { tasks: listed } : { tasks: [], notes: [expect.stringContaining("delivery limit")] };
    expect(await router.failed(pool, 10)).toMatchObject({ count: 1, ...shown });
    await expect(router.retry({ ...pool, source: poolOf("").source })).rejects.toThrow("source.amqpUrl");
    await expect(router.retry({ ...pool, queue: "deleted", lowerQueues: [] })).rejects.toThrow('no queue "deleted"');
    await expect.poll(() => router.retry(pool), POLL).toBe(1);
    await expect.poll(() => reading(poolOf(queue)), POLL).toMatchObject({ ready: 1 });
  });

  it("retries in the pool's virtual host, whichever the AMQP address names", async () => {
    await rabbitmq.api("PUT", "vhosts/own");
    await rabbitmq.publish("twin", [], "own");
    await rabbitmq.publish("twin.failed", ["1", "2"], "own");
    await rabbitmq.publish("twin");
    await rabbitmq.publish("twin.failed", ["of another pool"]);
    expect(await openRouter().retry(poolOf("twin", { vhost: "own", amqpUrl: rabbitmq.amqpUrl }))).toBe(2);
  });

  it("does not take a consumer that acknowledges nothing for idle, or safe to kill", async () => {
    const [router, pool] = [openRouter(), poolOf("unacknowledged")];
    await rabbitmq.publish(pool.queue, ["1"]);
    await consume(pool.queue, { consumerTag: "w1", noAck: true });
    await waitFor("the consumer to show", async () => (await readOne(router, pool)).inFlight === null);
    expect([(await readOne(router, pool)).activity, router.redelivers(pool)]).toEqual([undefined, false]);
    expect(await messages([pool])).toEqual([expect.stringContaining("without acknowledgement")]);
  });

  rabbitMqWorkerTests(() => rabbitmq);
  rabbitMqDaemonTests(() => rabbitmq);

  it("is unknown, never empty or missing, while the broker restarts, and a worker outlasts that", async () => {
    const [router, pool] = [openRouter(), poolOf("durable")];
    await rabbitmq.publish(pool.queue, ["1", "2", "3"]);
    await rabbitmq.publish("interrupted", ["1"]);
    captureWarnings();
    const { attempts, handler } = heldAttempts();
    const env = { POOLWRIGHT_QUEUE_TYPE: "rabbitmq", POOLWRIGHT_QUEUE: "interrupted", AMQP_URL: rabbitmq.amqpUrl };
    const worker = startWorker(handler, env);
    await waitFor("an attempt", () => attempts[0]);
    await rabbitmq.halt();
    expect(await readOne(router, pool)).toEqual({
      kind: "unknown",
      cause: expect.stringContaining("cannot be reached"),
    });
    const resumed = rabbitmq.resume();
    const first = await waitFor("figures", () =>
      readOne(router, pool).then((found) => found.kind !== "unknown" && found),
    );
    await resumed;
    expect(first).toMatchObject({ kind: "known", ready: 3 });
    (await waitFor("the task to come again", () => attempts[1])).finish();
    await worker.pill();
    expect(attempts.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  });
});

it("a list that RabbitMQ began while it was starting makes no queue missing", async () => {
  const queue = { name: "q", type: "classic", messages_ready: 3, messages_unacknowledged: 0 };
  const broker = { health: 503, lists: [[], [], [queue]] };
  const { host } = await serveHttp(({ url }, response) => {
    const isCounts = url.includes("disable_stats");
    const status = isCounts ? 200 : url.includes("ready-to-serve") ? broker.health : 404;
    response.writeHead(status).end(JSON.stringify((isCounts && broker.lists.shift()) || []));
  });
  const [router, pool] = [openRouter(), poolSpec("q", { source: { type: "rabbitmq", url: `http://${host}` } })];
  expect(await readOne(router, pool)).toEqual({ kind: "unknown", cause: expect.stringContaining("is starting") });
  broker.health = 200;
  expect(await readOne(router, pool)).toMatchObject({ kind: "known", ready: 3 });
  expect(await readOne(router, pool)).toMatchObject({ kind: "missing" });
});

describe("RabbitMQ's figures", () => {
  const counts = { name: "q", type: "quorum", messages_ready: 5, messages_unacknowledged: 2 };
  const consumers = (...held) => held.map((unacknowledged, at) => ({ consumer_tag: `w${at}`, unacknowledged }));
  const tasksOf = (view) => [...readingOf(view, false).activity].map(([tag, { tasks }]) => `${tag}:${tasks}`);

  it.each([{ name: "q" }, { ...counts, state: "down" }, { ...counts, type: "stream" }])("are unknown for %j", (row) => {
    expect(readingOf({ counts: row, consumers: [] }, false).kind).toBe("unknown");
  });

  it("fall back on the statistics, and say how old those may be", () => {
    expect(readingOf({ counts, consumers: [] }, false)).toMatchObject({ ready: 5, lagMs: 5_000 });
    const view = { counts: { name: "q" }, statistics: counts, consumers: [] };
    expect(readingOf(view, false)).toMatchObject({ ready: 5, inFlight: 2, lagMs: 10_000 });
  });

  it("call for a longer acknowledgement timeout only on quorum queues from version 4.3", () => {
    const advice = (type, version) =>
      timeoutAdvice({ counts: { ...counts, type }, consumers: [] }, version, 43_200_000).length;
    expect([advice("classic", "4.2.5"), advice("classic", "4.3.0"), advice("quorum", "4.3.0")]).toEqual([1, 0, 1]);
  });

  it("have both totals or neither", () => {
    const statistics = { name: "q", message_stats: { publish: 7 } };
    expect(readingOf({ counts, statistics, consumers: [] }, false)).toMatchObject({ published: 7, completed: 0 });
    expect(readingOf({ counts, consumers: [] }, false)).not.toHaveProperty("completed");
  });

  it("call a worker idle only when the others account for every task in flight", () => {
    expect(tasksOf({ counts, consumers: consumers(1, 1, 0) })).toEqual(["w0:1", "w1:1", "w2:0"]);
    expect(tasksOf({ counts, consumers: consumers(1, 0, undefined) })).toEqual(["w0:1"]);
    expect(tasksOf({ counts: { ...counts, messages_unacknowledged: 0 }, consumers: consumers(1) })).toEqual(["w0:0"]);
  });
});
