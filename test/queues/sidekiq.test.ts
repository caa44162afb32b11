import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { freePorts } from "../support/ports.js";
import { REDIS, type RedisServer, startRedis } from "../support/redis.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne } from "./servers.js";
import { startHolder } from "./workers/held.js";
import { pushToSidekiq, SIDEKIQ, SIDEKIQ_JOBS } from "./workers/sidekiq.js";

describe.skipIf(!REDIS || !SIDEKIQ)("Sidekiq", () => {
  let redis: RedisServer;
  beforeAll(async () => {
    redis = await startRedis();
  });
  beforeEach(() => redis.client.flushall());
  afterAll(() => redis?.stop());

  const poolOf = (name = "q", source = {}) =>
    poolSpec(name, { source: { type: "redis", kind: "sidekiq", url: redis.url, ...source } });
  const read = (pool = poolOf()) => readOne(openRouter(), pool);
  const push = (...jobs) =>
    pushToSidekiq(
      redis.url,
      jobs.map((job) => ({ queue: "q", class: "Held", ...job })),
    );
  const take = (queue: string, id: string) =>
    startHolder(redis.client, id, [SIDEKIQ, "-r", SIDEKIQ_JOBS, "-c", "1", "-q", queue], {
      REDIS_URL: redis.url,
      DYNO: id,
      HEARTBEAT_SECONDS: "0.1",
    });
  const secondsFromNow = (seconds: number) => Date.now() / 1000 + seconds;

  const traits = { inFlight: true, counters: false, activity: true, redelivers: false, missing: false, remote: true };
  queuesContract("Sidekiq", { ...traits, age: true, failures: "retried" }, () => ({
    queues: openRouter(),
    pool: poolOf,
    publish: ({ queue }, count) => push(...Array(count).fill({ queue })),
    take: ({ queue }, id) => take(queue, id),
    unreachablePool: async () => poolOf("q", { url: `redis://:${SECRET}@127.0.0.1:${await freePorts()}` }),
  }));

  it("counts its own scheduled jobs and retries once they are due, with no worker to move them", async () => {
    await push({ at: secondsFromNow(-90) }, { at: secondsFromNow(3600) }, { at: secondsFromNow(-500), queue: "other" });
    const odd = '{"queue":"q","jid":7,"retry_count":null}';
    await redis.client.zadd("retry", secondsFromNow(-1), odd, secondsFromNow(-1), "not JSON");
    const { ready, oldestReadyMs } = await read();
    expect([ready, oldestReadyMs >= 90_000, oldestReadyMs < 400_000]).toEqual([2, true, true]);
  });

  it("wakes a pool whose due jobs may lie behind a thousand that nobody moves", async () => {
    const jobs = Array.from({ length: 1000 }, (_, jid) => [secondsFromNow(-600), `{"queue":"other","jid":"${jid}"}`]);
    await redis.client.zadd("schedule", ...jobs.flat());
    expect(await read()).toMatchObject({ ready: 1 });
  });

  it("forgets a killed worker and its job, which does not return", async () => {
    await push({});
    const { kill } = await take("q", "w1");
    await waitFor("the job to show", async () => (await read()).inFlight === 1);
    await kill();
    // This saves waiting for its heartbeat to be overdue.
    await redis.client.expire((await redis.client.smembers("processes"))[0], 25);
    expect(await read()).toMatchObject({ ready: 0, inFlight: 0, consumers: 0 });
    expect(openRouter().redelivers(poolOf())).toBe(false);
  });

  it("retries a dead job with its arguments unchanged, and its wait begun anew", async () => {
    await pushToSidekiq(redis.url, '[{"queue":"q","class":"Held","args":[9007199254740993,{"enqueued_at":5}]}]');
    await (await take("q", "w1")).fail();
    await waitFor("the job to die", async () => (await read()).failures.held === 1);
    const retriedAt = secondsFromNow(0);
    expect(await openRouter().retry(poolOf())).toBe(1);
    const json = await redis.client.lindex("queue:q", 0);
    expect(json).toContain('[9007199254740993,{"enqueued_at":5}]');
    expect(JSON.parse(json).enqueued_at).toBeGreaterThanOrEqual(retriedAt);
  });

  it("reads the layout of Sidekiq 8, under a namespace", async () => {
    await redis.client
      .multi()
      .lpush("app:queue:q", JSON.stringify({ queue: "q", enqueued_at: Date.now() - 30_000 }))
      .sadd("app:processes", "w1:1:a", "w2:1:b")
      .hset("app:w1:1:a", "info", JSON.stringify({ hostname: "w1", queues: ["q"] }))
      .hset("app:w2:1:b", "info", JSON.stringify({ hostname: "w2", queues: ["q"] }))
      .expire("app:w1:1:a", 60)
      .expire("app:w2:1:b", 60)
      .hset("app:w1:1:a:work", "thread", JSON.stringify({ queue: "q", run_at: Math.floor(secondsFromNow(-5)) }))
      .exec();
    const { activity, oldestReadyMs, ...figures } = await read(poolOf("q", { prefix: "app:" }));
    expect(figures).toMatchObject({ ready: 1, inFlight: 1, consumers: 2 });
    expect([oldestReadyMs >= 30_000, oldestReadyMs < 300_000]).toEqual([true, true]);
    expect([...activity.keys()], "w2 cannot still be idle beside a backlog").toEqual(["w1"]);
  });

  it("needs only a user who may read, and notices a misspelt queue", async () => {
    await redis.client.call("acl", "setuser", "reader", "on", ">secret", "~*", "+@read");
    await push({});
    const url = redis.url.replace("//", "//reader:secret@");
    expect(await openRouter().check([poolOf("q", { url }), poolOf("misspelt", { url })])).toEqual([
      { severity: "warning", message: expect.stringMatching(/^pool misspelt: .*no trace/) },
    ]);
  });
});
