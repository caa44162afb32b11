import { randomBytes } from "node:crypto";
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import PgBoss from "pg-boss";
import { describe, expect, it, onTestFinished } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { CAUSE, queuesContract, SECRET } from "../contracts/queues.js";
import { freePorts } from "../support/ports.js";
import { POSTGRES, sql } from "../support/postgres.js";
import { sharedPostgresUrl } from "../support/shared-postgres.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne } from "./servers.js";

const TRAITS = {
  inFlight: true,
  counters: false,
  activity: false,
  remote: true,
  age: true,
  failures: "retried",
} as const;

/** A schema of its own, and a user who may only read the relations that the manual names. */
function installation(kind: string) {
  const [url, schema] = [sharedPostgresUrl(), `jobs_${randomBytes(6).toString("hex")}`];
  const poolOf = (name = "q", source = {}) =>
    poolSpec(name, { source: { type: "postgres", kind, url, schema, ...source } });
  return {
    ...{ url, schema, poolOf },
    queues: openRouter(),
    read: (pool = poolOf()) => readOne(openRouter(), pool),
    unreachablePool: async () => poolOf("q", { url: `postgres://me:${SECRET}@127.0.0.1:${await freePorts()}/jobs` }),
    async readerPool(...relations: string[]) {
      await sql(url, `CREATE ROLE ${schema} LOGIN; GRANT USAGE ON SCHEMA ${schema} TO ${schema}`);
      await sql(url, `GRANT SELECT ON ${relations.map((name) => `${schema}.${name}`)} TO ${schema}`);
      return poolOf("q", { url: url.replace("//poolwright:", `//${schema}:`) });
    },
  };
}

const times = (count: number, act) => Promise.all(Array.from({ length: count }, act));

describe.skipIf(!POSTGRES)("pg-boss", () => {
  async function open() {
    const site = installation("pg-boss");
    const options = { connectionString: site.url, schema: site.schema, max: 2, supervise: false, schedule: false };
    const boss = await new PgBoss(options).start();
    onTestFinished(() => boss.stop({ graceful: false }));
    await boss.createQueue("q");
    return { ...site, boss };
  }

  queuesContract("pg-boss", { ...TRAITS, redelivers: true, missing: true }, async () => {
    const { boss, ...site } = await open();
    return {
      ...site,
      pool: (name) => boss.createQueue(name).then(() => site.poolOf(name)),
      missingPool: () => site.poolOf("absent"),
      publish: ({ queue }, count) => times(count, () => boss.send(queue, { scan: 1 })),
      async take({ queue }) {
        const [{ id }] = await waitFor("a job", () => boss.fetch(queue).then((jobs) => jobs.length > 0 && jobs));
        const update = (change: string) => sql(site.url, `UPDATE ${site.schema}.job SET ${change} WHERE id = '${id}'`);
        return {
          finish: () => boss.complete(queue, id),
          // This saves waiting for the job to expire.
          die: () => update("started_on = now() - expire_in"),
          fail: () => update("retry_limit = 0").then(() => boss.fail(queue, id, new Error(CAUSE))),
        };
      },
    };
  });

  it("counts no job before its time, with a user who may only read", async () => {
    const { boss, read, readerPool } = await open();
    await boss.send("q", {});
    await boss.send("q", {}, { startAfter: 3600 });
    const pool = await readerPool("job", "queue");
    expect(await read(pool)).toMatchObject({ ready: 1, cap: undefined });
    await expect(openRouter().retry(pool)).rejects.toThrow("permission denied");
  });

  it("caps a singleton queue at its keys", async () => {
    const { boss, read, poolOf } = await open();
    await boss.createQueue("serial", { policy: "singleton" });
    for (const singletonKey of ["a", "a", "a", "b"]) await boss.send("serial", {}, { singletonKey });
    expect(await read(poolOf("serial"))).toMatchObject({ ready: 4, cap: { tasks: 2 } });
  });

  it("does not promise to redeliver a job that has no retry left", async () => {
    const { boss, queues, poolOf } = await open();
    await boss.send("q", {}, { retryLimit: 0 });
    await readOne(queues, poolOf());
    expect(queues.redelivers(poolOf())).toBe(false);
  });

  it("retries a failed job so that a worker gets it, and is unknown without its schema", async () => {
    const { boss, queues, poolOf, read } = await open();
    const id = await boss.send("q", {}, { retryLimit: 0 });
    await boss.fetch("q");
    await boss.fail("q", id, new Error(CAUSE));
    expect(await read()).toMatchObject({ failures: { held: 1, lastCause: CAUSE } });
    await queues.retry(poolOf());
    expect(await boss.fetch("q")).toMatchObject([{ id }]);
    expect(await read(poolOf("q", { schema: "misspelt" }))).toEqual({
      kind: "unknown",
      cause: expect.stringContaining("misspelt"),
    });
  });
});

describe.skipIf(!POSTGRES)("Graphile Worker", () => {
  async function open() {
    const site = installation("graphile-worker");
    const options = {
      connectionString: site.url,
      schema: site.schema,
      maxPoolSize: 2,
      logger: new Logger(() => () => {}),
    };
    const utils = await makeWorkerUtils(options);
    onTestFinished(() => utils.release());
    await utils.migrate();

    async function take(identifier: string) {
      let job: { finish(): void; fail(): void };
      const task = () =>
        new Promise<void>((finish, reject) => {
          job = { finish, fail: () => reject(new Error(CAUSE)) };
        });
      const preset = { worker: { completeJobBatchDelay: 0, failJobBatchDelay: 0 } };
      const runner = await run({
        ...options,
        preset,
        noHandleSignals: true,
        crontab: "",
        taskList: { [identifier]: task },
      });
      await waitFor("a job", () => job);
      const stopped = runner.stop();
      onTestFinished(() => {
        job.finish();
        return stopped;
      });
      return job;
    }
    return { ...site, utils, take };
  }

  queuesContract("Graphile Worker", { ...TRAITS, redelivers: false, missing: false }, async () => {
    const { utils, ...site } = await open();
    return {
      ...site,
      pool: site.poolOf,
      publish: ({ queue }, count) => times(count, () => utils.addJob(queue, {}, { maxAttempts: 1 })),
      take: ({ queue }) => site.take(queue),
    };
  });

  it("counts no job before its time, and caps jobs that run in series, with a user who may only read", async () => {
    const { utils, read, readerPool } = await open();
    for (const spec of [{}, { queueName: "a" }, { queueName: "a" }, { runAt: new Date(Date.now() + 3_600_000) }]) {
      await utils.addJob("q", {}, spec);
    }
    expect(await read(await readerPool("jobs"))).toMatchObject({ ready: 3, cap: { tasks: 2 } });
  });

  it("dates a failure by when it happened, and notices a task that has no job", async () => {
    const { utils, take, read, url, schema, queues, poolOf } = await open();
    await utils.addJob("q", {}, { maxAttempts: 1 });
    await sql(url, `UPDATE ${schema}._private_jobs SET updated_at = now() - interval '1 day'`);
    const fromMs = Date.now();
    (await take("q")).fail();
    await waitFor("the failure", async () => (await read()).failures.held === 1);
    expect((await queues.failed(poolOf(), 1)).tasks[0].failedAtMs).toBeGreaterThan(fromMs - 1000);
    expect(await queues.check([poolOf(), poolOf("misspelt")])).toEqual([
      { severity: "warning", message: expect.stringMatching(/^pool misspelt: .*no job/) },
    ]);
  });

  it("wakes a pool for a job that has been locked for four hours", async () => {
    const { utils, read, url, schema, queues, poolOf } = await open();
    await utils.addJob("q", {});
    const lockFor = (time: string) =>
      sql(url, `UPDATE ${schema}._private_jobs SET locked_by = 'dead', locked_at = now() - interval '${time}'`);
    await lockFor("3 hours");
    expect(await read()).toMatchObject({ ready: 0, inFlight: 1, cap: undefined });
    await lockFor("4 hours");
    expect(await read()).toMatchObject({ ready: 1, inFlight: 0 });
    expect(queues.redelivers(poolOf())).toBe(false);
  });
});
