import { once } from "node:events";
import { dirname, join } from "node:path";
import { Queue, Worker } from "bullmq";
import fc from "fast-check";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { parseHeldTask } from "../../src/queues/redis/celery/held.js";
import { KINDS } from "../../src/queues/redis/kinds.js";
import { parseClients, Round } from "../../src/queues/redis/round.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { CAUSE, queuesContract, SECRET } from "../contracts/queues.js";
import { freePorts } from "../support/ports.js";
import { findProgram } from "../support/programs.js";
import { REDIS, type RedisServer, startRedis } from "../support/redis.js";
import { endService, startService } from "../support/service.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne, relayTo } from "./servers.js";

const CELERY = findProgram("celery");
const TRAITS = { inFlight: true, counters: true, activity: true, redelivers: false, missing: false, remote: true };

let redis: RedisServer;
const poolOf = (kind, name = "q", source = {}, fields = {}) =>
  poolSpec(name, { source: { type: "redis", url: redis.url, kind, ...source }, ...fields });
const read = (pool) => readOne(openRouter(), pool);
const messages = async (...pools) => (await openRouter().check(pools)).map(({ message }) => message);
const harness = (kind) => ({
  queues: openRouter(),
  unreachablePool: async () => poolOf(kind, "q", { url: `redis://:${SECRET}@127.0.0.1:${await freePorts()}` }),
});
const times = (count, act) => Promise.all(Array.from({ length: count }, act));

describe.skipIf(!REDIS)("Redis", () => {
  beforeAll(async () => {
    redis = await startRedis();
  });
  beforeEach(() => redis.client.flushall());
  afterAll(() => redis.stop());

  describe("BullMQ", () => {
    const connection = () => ({ host: "127.0.0.1", port: redis.port });
    async function queueOf(name = "q", options = {}) {
      const queue = new Queue(name, { connection: connection(), ...options });
      onTestFinished(() => queue.close());
      await waitFor("the queue", () => redis.client.exists(`${options.prefix ?? "bull"}:${name}:meta`));
      return queue;
    }
    async function take(queue, name, options = {}) {
      const worker = new Worker(queue, null, { connection: connection(), name, lockDuration: 600_000, ...options });
      onTestFinished(() => worker.close(true));
      const job = await worker.getNextJob("token");
      return {
        finish: () => job.moveToCompleted("", "token", false),
        fail: () => job.moveToFailed(new Error(CAUSE), "token", false),
        // The lock of a dead worker's job expires; this saves waiting for it.
        die: () => worker.close(true).then(() => redis.client.del(`bull:${queue}:${job.id}:lock`)),
      };
    }

    queuesContract("BullMQ", { ...TRAITS, redelivers: true, age: true, failures: "retried" }, () => ({
      ...harness("bullmq"),
      pool: (name) => queueOf(name).then(() => poolOf("bullmq", name)),
      publish: (pool, count) => queueOf(pool.queue).then((queue) => times(count, () => queue.add("job", {}))),
      take: (pool, id) => take(pool.queue, id),
    }));

    it("counts prioritized and due jobs, not later ones, and none while paused", async () => {
      const [queue, pool] = [await queueOf("q", { prefix: "{app}" }), poolOf("bullmq", "q", { prefix: "{app}" })];
      for (const options of [{}, { priority: 2 }, { delay: 1 }, { delay: 3_600_000 }])
        await queue.add("j", {}, options);
      await expect.poll(() => read(pool), { timeout: 60_000 }).toMatchObject({ ready: 3, published: 4, completed: 0 });
      await queue.pause();
      expect(await read(pool)).toMatchObject({ ready: 0, completed: 0 });
      expect(await messages(pool)).toEqual([expect.stringContaining("paused")]);
      await queue.resume();
      expect(await read(pool)).toMatchObject({ ready: 3 });
    });

    it.each([{}, { metrics: { maxDataPoints: 10 } }])("counts removed jobs as completed, with %j", async (options) => {
      const queue = await queueOf();
      await times(3, () => queue.add("job", {}, { removeOnComplete: true }));
      await (await take("q", "w1", options)).finish();
      await take("q", "w2", options);
      const { activity, ...figures } = await read(poolOf("bullmq"));
      expect(figures).toMatchObject({ ready: 1, inFlight: 1, completed: 1 });
      expect(Object.fromEntries(activity)).toEqual({
        w1: { tasks: 0 },
        w2: { tasks: 1, busyForMs: expect.any(Number) },
      });
    });

    it("does not take the delay marker of BullMQ 4 for a job, at either end", async () => {
      const queue = await queueOf();
      await redis.client.lpush("bull:q:wait", `0:${Date.now() + 60_000}`);
      expect(await read(poolOf("bullmq"))).toMatchObject({ ready: 0, oldestReadyMs: undefined });
      await times(3, () => queue.add("job", {}));
      expect(await read(poolOf("bullmq"))).toMatchObject({ ready: 3, oldestReadyMs: expect.any(Number) });
    });

    it("counts a job's wait from the end of its delay", async () => {
      const queue = await queueOf();
      await queue.add("job", {}, { timestamp: Date.now() - 3_600_000, delay: 3_000_000 });
      const minutes = async () => Math.floor((await read(poolOf("bullmq"))).oldestReadyMs / 300_000) * 5;
      expect(await minutes()).toBe(10);
      await queue.promoteJobs();
      expect(await minutes()).toBe(10);
    });

    it("gives a rate limit as its cap, and a worker's own limiter as a cap of unknown size", async () => {
      const queue = await queueOf();
      await queue.add("job", {});
      await take("q", undefined, { limiter: { max: 1, duration: 600_000 } });
      expect(await read(poolOf("bullmq"))).toMatchObject({
        consumers: 1,
        cap: { perSecond: undefined, cause: expect.stringContaining("limiter") },
      });
      await queue.setGlobalRateLimit(1, 2000);
      expect((await read(poolOf("bullmq"))).cap).toMatchObject({
        perSecond: 0.5,
        cause: expect.stringContaining("1 in 2s"),
      });
    });

    it("has a waiting worker run a retried job, and retries none while paused", async () => {
      const [queue, router, pool] = [await queueOf(), openRouter(), poolOf("bullmq")];
      const job = await queue.add("job", { scan: 7 });
      await (await take("q", "w1")).fail();
      expect((await router.failed(pool, 5)).tasks).toMatchObject([{ id: job.id, payload: '{"scan":7}', attempts: 1 }]);
      await queue.pause();
      await expect(router.retry(pool)).rejects.toThrow("paused");
      await queue.resume();
      const worker = new Worker("q", async () => "done", { connection: connection(), drainDelay: 600 });
      onTestFinished(() => worker.close(true));
      await worker.waitUntilReady();
      expect(await router.retry(pool)).toBe(1);
      await waitFor("the job to complete", () => job.isCompleted());
    });

    it("advises naming workers, and gives the queue's own limit as its cap", async () => {
      const queue = await queueOf();
      await queue.setGlobalConcurrency(5);
      await queue.add("job", {});
      await take("q", undefined);
      expect(await messages(poolOf("bullmq"))).toEqual([expect.stringContaining("POOLWRIGHT_WORKER_ID")]);
      expect(await read(poolOf("bullmq"))).toMatchObject({ cap: { tasks: 5 } });
    });
  });

  describe.skipIf(!CELERY)("Celery", () => {
    let python: ReturnType<typeof startService>;
    beforeAll(() => {
      const args = [join(import.meta.dirname, "celery_client.py"), redis.url];
      python = startService(join(dirname(CELERY), "python3"), args, { stdio: ["pipe", "pipe", "inherit"] });
    });
    afterAll(() => endService(python));
    const tell = (...command) => {
      python.stdin.write(`${JSON.stringify(command)}\n`);
      return once(python.stdout, "data");
    };
    const late = (name = "q") => poolOf("celery", name, { acksLate: true });

    queuesContract("Celery", { ...TRAITS, counters: false, activity: false }, () => ({
      ...harness("celery"),
      pool: late,
      publish: (pool, count) => tell("publish", pool.queue, { count }),
      take: ({ queue }, worker) =>
        tell("take", queue, { worker }).then(() => ({ finish: () => tell("finish", queue, { worker }) })),
    }));

    it("counts every priority, and gives held tasks to their own queue", async () => {
      for (const priority of [0, 3, 7, 9]) await tell("publish", "q", { count: 1, priority });
      await tell("publish", "other", { count: 1 });
      await tell("take", "other", { worker: "w1" });
      const readings = await openRouter().read([late(), late("other")]);
      expect([...readings.values()]).toMatchObject([
        { ready: 4, inFlight: 0 },
        { ready: 0, inFlight: 1 },
      ]);
    });

    it("keeps one worker, not one each, for tasks held until a later time", async () => {
      await tell("publish", "q", { count: 3, countdown: 3600 });
      for (const worker of ["a", "b", "c"]) await tell("take", "q", { worker });
      expect(await read(late())).toMatchObject({ ready: 0, inFlight: 0, needsOneWorker: true });
    });

    it("takes held tasks as prefetched and running ones as hidden, unless they are acknowledged late", async () => {
      await tell("publish", "q", { count: 3 });
      await tell("take", "q", { worker: "w1" });
      expect(await read(poolOf("celery"))).toMatchObject({ ready: 2, inFlight: null, withheld: 1 });
      expect([poolOf("celery"), late()].map((pool) => openRouter().redelivers(pool))).toEqual([false, true]);
      expect(await messages(poolOf("celery"))).toEqual([expect.stringContaining("task_acks_late=True")]);
      expect(await messages(late())).toEqual([]);
      expect(await messages(late("typo"))).toEqual([expect.stringContaining('no trace of a Celery queue "typo"')]);
    });

    it("sees other priority steps once they are set, and until then says that it does not", async () => {
      const transport = { priority_steps: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], sep: ":" };
      for (const priority of [1, 5]) await tell("publish", "q", { count: 1, priority, transport });
      expect(await messages(late())).toEqual([
        expect.stringContaining('puts ":" before a priority'),
        expect.stringContaining('lists that are not counted: "q:1", "q:5"'),
      ]);
      const pool = poolOf("celery", "q", { acksLate: true, separator: ":", prioritySteps: transport.priority_steps });
      expect([(await read(pool)).ready, await messages(pool)]).toEqual([2, []]);
    });

    it("takes a task held past the visibility timeout as ready", async () => {
      await tell("publish", "q", { count: 1 });
      await tell("take", "q", { worker: "w1" });
      const pool = poolOf("celery", "q", { acksLate: true, visibilityTimeout: 1 });
      await expect.poll(() => read(pool), { timeout: 60_000 }).toMatchObject({ ready: 1, inFlight: 0 });
    });

    it("gives the oldest task's age where producers stamp it", async () => {
      await tell("publish", "q", { count: 1, headers: { sent_at: Date.now() / 1000 - 3600 } });
      await tell("publish", "q", { count: 1 });
      expect(Math.round((await read(late())).oldestReadyMs / 3_600_000)).toBe(1);
    });

    it("does not take an unreadable held task for none", async () => {
      await redis.client.hset("unacked", "tag", "not json");
      expect(await read(late())).toMatchObject({ inFlight: null });
    });
  });

  describe("Streams", () => {
    const create = (key, group = "g", from = "0") => redis.client.xgroup("CREATE", key, group, from, "MKSTREAM");
    const add = (key, count) => times(count, () => redis.client.xadd(key, "*", "field", "value"));

    queuesContract("a stream", { ...TRAITS, age: true }, () => ({
      ...harness("stream"),
      pool: (name) => create(name).then(() => poolOf("stream", name)),
      publish: (pool, count) => add(pool.queue, count),
      async take({ queue }, worker) {
        const [[, [[id]]]] = await redis.client.xreadgroup("GROUP", "g", worker, "COUNT", 1, "STREAMS", queue, ">");
        return { finish: () => redis.client.xack(queue, "g", id) };
      },
    }));

    it("counts the entries themselves where Redis cannot give the lag", async () => {
      const ids = await add("q", 5);
      await create("q", "g", ids[0]);
      await redis.client.xdel("q", ids[3]);
      expect(await read(poolOf("stream"))).toMatchObject({ ready: 3, inFlight: 0 });
    });

    it("takes the entries of a silent consumer for abandoned, and a dead-letter stream without a group", async () => {
      await create("q");
      await Promise.all([add("q", 3), add("dead", 2)]);
      await redis.client.xreadgroup("GROUP", "g", "ended", "STREAMS", "q", ">");
      const pools = [poolOf("stream", "q", {}, { deadLetterQueue: "dead" }), poolOf("stream", "q", { claimAfter: 0 })];
      const alone = async (pool) => (await openRouter().read([pool], async () => new Map())).get("q");
      await expect
        .poll(() => alone(pools[0]), { timeout: 90_000, interval: 500 })
        .toMatchObject({
          ...{ ready: 0, inFlight: 3, withheld: 3, failures: { held: 2 } },
          warnings: [expect.stringContaining("source.claimAfter")],
        });
      expect(await alone(pools[1])).toMatchObject({ ready: 3, inFlight: 0, warnings: [] });
    });

    it("does not guess the consumer group", async () => {
      await add("q", 2);
      expect(await messages(poolOf("stream"))).toEqual([expect.stringContaining("no consumer group; create it")]);
      await Promise.all([create("q", "old", "$"), create("q", "new")]);
      expect(await messages(poolOf("stream"))).toEqual([expect.stringContaining("source.group")]);
      expect(await read(poolOf("stream", "q", { group: "new" }))).toMatchObject({ ready: 2 });
    });
  });

  describe("lists", () => {
    queuesContract("a list", { ...TRAITS, inFlight: false, counters: false, activity: false }, () => ({
      ...harness("list"),
      pool: (name) => poolOf("list", name),
      publish: (pool, count) => times(count, () => redis.client.lpush(pool.queue, "task")),
      take: (pool) => redis.client.rpop(pool.queue).then(() => ({ finish() {} })),
    }));

    it("takes a worker for idle only while its named connection waits, and it has one slot", async () => {
      const worker = redis.client.duplicate({ connectionName: "w1" });
      onTestFinished(() => worker.disconnect());
      const taken = worker.brpop("q", 0);
      const tasksOfWorker = async (fields = {}) =>
        (await read(poolOf("list", "q", {}, fields))).activity?.get("w1")?.tasks;
      await waitFor("an idle worker", async () => (await tasksOfWorker()) === 0);
      expect(await tasksOfWorker({ concurrency: 2 })).toBeUndefined();
      await redis.client.lpush("q", "task");
      await taken;
      expect(await tasksOfWorker()).toBe(1);
    });
  });

  it("reads any kind in at most two round trips", async () => {
    await redis.client
      .multi()
      .set("bull:q:id", 1)
      .lpush("bull:q:active", 1)
      .xgroup("CREATE", "s", "g", "0", "MKSTREAM")
      .exec();
    let [trips, batch] = [0, undefined];
    // Holds every reply until no more commands come, as a distant server would.
    const round = new Round("Redis", async (command, ...args) => {
      const reply = redis.client.call(command, ...args);
      batch ??= new Promise(setImmediate).then(async () => {
        await redis.client.ping();
        trips++;
        batch = undefined;
      });
      return batch.then(() => reply);
    });
    const names = { bullmq: "q", celery: "c", stream: "s", list: "l" };
    const readers = await Promise.all(
      Object.entries(names).map(async ([kind, name]) => {
        const { layout } = await KINDS[kind].load();
        return () => layout.read({ name, source: { type: "redis", kind } }, round);
      }),
    );
    await times(40, (_, at) => readers[at % 4]());
    expect(trips).toBe(2);
  });

  it("reports an absent or mistyped key for its pool alone, never as missing, on one connection", async () => {
    const relay = await relayTo(redis.url);
    await redis.client.multi().lpush("good", "task").set("text", "x").exec();
    const kinds = { good: "list", text: "list", bull: "bullmq", events: "stream", kindless: undefined };
    const pools = Object.entries(kinds).map(([name, kind]) => poolOf(kind, name, { url: relay.url }));
    const router = openRouter();
    for (let poll = 0; poll < 20; poll++) await router.read(pools);
    const unknown = (cause) => ({ kind: "unknown", cause: expect.stringContaining(cause) });
    expect(Object.fromEntries(await router.read(pools))).toMatchObject({
      good: { ready: 1 },
      text: unknown("another type of value"),
      bull: unknown('no BullMQ queue "bull"'),
      events: unknown('no stream "events"'),
      kindless: unknown("needs source.kind"),
    });
    expect(relay.sockets.size).toBe(1);
  });

  it.each([
    ["a wrong password", (host) => `redis://nobody:${SECRET}@${host}`, "refused the user name or password"],
    ["a database that does not exist", (host) => `redis://${host}/99`, "answered: ERR DB index is out of range"],
  ])("gives one message for %s, and keeps no connection", async (_, urlAt, cause) => {
    const relay = await relayTo(redis.url);
    const pools = ["a", "b"].map((name) => poolOf("list", name, { url: urlAt(relay.host) }));
    const router = openRouter();
    for (let poll = 0; poll < 5; poll++) await router.read(pools);
    const [{ message }, ...others] = await router.check(pools);
    expect([message.replace(/Redis at \S+/, "Redis"), others]).toEqual([`pools a, b: Redis ${cause}`, []]);
    await waitFor("connections to close", () => relay.sockets.size === 0);
  });

  it("needs only the right to read a pool's own keys", async () => {
    await redis.client.acl("SETUSER", "reader", "on", ">p@ss/word", "~bull:mine:*", "+@read");
    await redis.client.multi().set("bull:mine:id", 1).lpush("bull:mine:wait", 1).exec();
    const url = `redis://reader:p%40ss%2Fword@127.0.0.1:${redis.port}`;
    const [mine, theirs] = ["mine", "theirs"].map((name) => poolOf("bullmq", name, { url }));
    expect((await openRouter().read([theirs, mine])).get("mine")).toMatchObject({ ready: 1 });
    expect(await messages(mine, theirs)).toEqual([
      expect.stringMatching(/^pool theirs: .*NOPERM.*needs \+@read/),
      expect.stringMatching(/^pool mine: .*\+client\|list/),
    ]);
  });

  it("is unknown while the server restarts, and read again afterwards", async () => {
    const [router, pool] = [openRouter(), poolOf("list")];
    await redis.client.lpush("q", "task");
    await router.read([pool]);
    await redis.halt();
    expect(await readOne(router, pool)).toEqual({
      kind: "unknown",
      cause: expect.stringContaining("cannot be reached"),
    });
    await redis.resume();
    await expect.poll(() => readOne(router, pool), { timeout: 60_000 }).toMatchObject({ ready: 1 });
  });
});

describe("what Redis holds, however odd", () => {
  const options = { seed: 1, numRuns: 300 };

  it("is a Celery task with a queue and a time, or is none", () => {
    const entry = fc.tuple(fc.record({ headers: fc.record({ eta: fc.jsonValue() }) }), fc.string(), fc.jsonValue());
    const text = fc.oneof(
      fc.string(),
      fc.json(),
      entry.map((value) => JSON.stringify(value)),
    );
    const isSound = (task) => task === undefined || (typeof task.queue === "string" && Number.isFinite(task.etaMs));
    fc.assert(
      fc.property(text, (value) => isSound(parseHeldTask(value))),
      options,
    );
  });

  it("gives each client's name, whatever that contains", () => {
    const name = fc.oneof(fc.stringMatching(/^[!-~]+$/), fc.constant("flags=b"));
    const property = fc.property(fc.array(fc.record({ name, blocked: fc.boolean() })), (clients) => {
      const lines = clients.map((c) => `id=1 name=${c.name} flags=${c.blocked ? "b" : "N"} db=0 lib-name=x\n`);
      expect(parseClients(`id=2 name= flags=b lib-name=y\n${lines.join("")}`)).toEqual(clients);
    });
    fc.assert(property, options);
  });
});
