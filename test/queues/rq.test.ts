import { once } from "node:events";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { freePorts } from "../support/ports.js";
import { findProgram } from "../support/programs.js";
import { REDIS, type RedisServer, startRedis } from "../support/redis.js";
import { endService, startService } from "../support/service.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne } from "./servers.js";
import { startHolder } from "./workers/held.js";

const RQ = findProgram("rq");
const WORKERS = join(import.meta.dirname, "workers");

describe.skipIf(!REDIS || !RQ)("RQ", () => {
  let redis: RedisServer;
  let publisher: ReturnType<typeof startService>;
  beforeAll(async () => {
    redis = await startRedis();
    const args = [join(WORKERS, "rq_jobs.py"), redis.url];
    publisher = startService(join(dirname(RQ), "python3"), args, { stdio: ["pipe", "pipe", "inherit"] });
  });
  beforeEach(() => redis.client.flushall());
  afterAll(() => Promise.all([endService(publisher), redis.stop()]));

  const poolOf = (name = "q", source = {}) =>
    poolSpec(name, { source: { type: "redis", kind: "rq", url: redis.url, ...source } });
  const read = (pool = poolOf()) => readOne(openRouter(), pool);
  async function publish(queue: string, count = 1, dueInSeconds = null) {
    for (let sent = 0; sent < count; sent++) {
      publisher.stdin.write(`${JSON.stringify([queue, dueInSeconds])}\n`);
      await once(publisher.stdout, "data");
    }
  }
  const command = (id: string, ...args: string[]) => [RQ, "worker", "-u", redis.url, "-P", WORKERS, "-n", id, ...args];
  const env = { PYTHONDONTWRITEBYTECODE: "1" };
  const take = (queue: string, id: string) => startHolder(redis.client, id, command(id, "--max-jobs", "1", queue), env);
  function startWorker(id: string, queue = "q") {
    const [program, ...args] = command(id, queue);
    const worker = startService(program, args, { env: { ...process.env, ...env } });
    onTestFinished(() => endService(worker));
  }

  const traits = { inFlight: true, counters: false, activity: true, redelivers: false, missing: false, remote: true };
  queuesContract("RQ", { ...traits, age: true, failures: "retried" }, () => ({
    queues: openRouter(),
    pool: poolOf,
    publish: ({ queue }, count) => publish(queue, count),
    take: ({ queue }, id) => take(queue, id),
    unreachablePool: async () => poolOf("q", { url: `redis://:${SECRET}@127.0.0.1:${await freePorts()}` }),
  }));

  it("counts due jobs unless the workers have no scheduler, and warns when none moves them", async () => {
    await publish("q", 1, -600);
    await publish("q", 1, 3600);
    expect(await read()).toMatchObject({ ready: 1, warnings: [] });
    expect((await read()).oldestReadyMs).toBeGreaterThan(590_000);
    expect(await read(poolOf("q", { withScheduler: false }))).toMatchObject({ ready: 0 });
    startWorker("plain");
    await waitFor("the worker", async () => (await read()).activity.get("plain")?.tasks === 0);
    expect(await read()).toMatchObject({ warnings: [expect.stringContaining("--with-scheduler")] });
  });

  it("wakes a pool for an abandoned job, which the next worker then fails", async () => {
    await publish("q");
    await (await take("q", "w1")).kill();
    // This saves waiting 90 s for its heartbeat to be overdue.
    await redis.client.zadd("rq:wip:q", 1, (await redis.client.zrange("rq:wip:q", 0, 0))[0]);
    await redis.client.del("rq:worker:w1");
    expect(await read()).toMatchObject({ ready: 1, inFlight: 0 });
    startWorker("w2");
    await waitFor("the job to fail", async () => (await read()).failures.held === 1);
    expect(await read()).toMatchObject({
      ready: 0,
      failures: { lastCause: expect.stringContaining("AbandonedJobError") },
    });
  });

  it("retries a failed job so that a real worker runs it", async () => {
    await publish("q");
    await (await take("q", "w1")).fail();
    await waitFor("the job to fail", async () => (await read()).failures.held === 1);
    await openRouter().retry(poolOf());
    await (await take("q", "w2")).finish();
    await waitFor("the job to be done", () => redis.client.zcard("rq:finished:q"));
  });

  it("has no ready job while it is suspended, and needs only a user who may read", async () => {
    await redis.client.call("acl", "setuser", "reader", "on", ">secret", "~rq:*", "+@read");
    const pool = poolOf("q", { url: redis.url.replace("//", "//reader:secret@") });
    await publish("q");
    await redis.client.set("rq:suspended", 1);
    expect(await read(pool)).toMatchObject({ ready: 0 });
    expect(await openRouter().check([pool])).toMatchObject([{ message: expect.stringContaining("suspended") }]);
  });
});
