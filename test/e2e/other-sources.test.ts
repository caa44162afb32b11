import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { jetstream } from "@nats-io/jetstream";
import PgBoss from "pg-boss";
import { expect, it, onTestFinished } from "vitest";
import { pushToSidekiq, SIDEKIQ, SIDEKIQ_JOBS } from "../queues/workers/sidekiq.js";
import { startDaemon } from "../support/daemon.js";
import { NATS, startNats } from "../support/nats.js";
import { POSTGRES } from "../support/postgres.js";
import { REDIS, startRedis } from "../support/redis.js";
import { sharedPostgresUrl } from "../support/shared-postgres.js";
import { waitFor } from "../support/wait.js";
import { openJournal } from "./journal.js";
import { workerCount } from "./main-job.js";

const QUEUES = ["first", "second"];
const nodeWorker = (name: string, ...args: string[]) => [
  process.execPath,
  join(import.meta.dirname, "../queues/workers", name),
  ...args,
];

interface Source {
  settings: Record<string, string>;
  worker: object;
  publish(queue: string, tasks: string[]): Promise<unknown>;
}

/** Two pools of real workers, on a machine with room for three. */
function startPools({ settings, worker }: Source) {
  const pool = { cpu: 1, memory: 64, startup: "1s", taskTime: "1s", ...worker };
  return startDaemon({
    settings: { "cluster.local-nodes": "n1 cpu=3 memory=1GB", "scaling.interval": "250ms", ...settings },
    pools: Object.fromEntries(QUEUES.map((name) => [name, pool])),
  });
}

async function scalesAndShares(journal: ReturnType<typeof openJournal>, source: Source) {
  const daemon = await startPools(source);
  const sizes = async () => (await daemon.status()).pools.map(workerCount);
  expect((await daemon.status()).pools).toMatchObject([{ ready: 0 }, { ready: 0 }]);
  expect(await sizes()).toEqual([0, 0]);

  await source.publish("first", journal.tasks("first", 200));
  await waitFor("three workers to work", () => journal.entries("begun").length - journal.entries("done").length === 3);
  await source.publish("second", journal.tasks("second", 10));
  await journal.progresses("second");
  expect(journal.entries("begun", "first").length, "the first pool gave way before its end").toBeLessThan(200);

  await journal.finish();
  await waitFor("both pools to shrink to nothing", async () => (await sizes()).every((size) => size === 0));
  journal.expectEachRanOnce();
  const ends = daemon.logs().filter(({ event }) => event === "worker-ended");
  expect(new Set(ends.map(({ ending }) => ending))).toEqual(new Set(["exited"]));
}

it.skipIf(!REDIS || !SIDEKIQ)("Sidekiq workers are scaled from zero, rebalanced and scaled back", async () => {
  const [redis, journal] = [await startRedis(), openJournal()];
  onTestFinished(redis.stop);
  await scalesAndShares(journal, {
    settings: { "queues.type": "redis", "queues.kind": "sidekiq", "queues.url": redis.url },
    worker: {
      command: `env DYNO=$POOLWRIGHT_WORKER_ID "${SIDEKIQ}" -r "${SIDEKIQ_JOBS}" -c 1 -t 43200 -q $POOLWRIGHT_QUEUE`,
      env: { REDIS_URL: redis.url },
    },
    publish: (queue, tasks) =>
      pushToSidekiq(
        redis.url,
        tasks.map((task) => ({ queue, class: "Journalled", args: [journal.folder, task] })),
      ),
  });
});

it.skipIf(!POSTGRES)("pg-boss workers are scaled from zero, rebalanced and scaled back", async () => {
  const [url, schema, journal] = [sharedPostgresUrl(), `boss_${randomBytes(6).toString("hex")}`, openJournal()];
  const boss = await new PgBoss({ connectionString: url, schema, max: 1, supervise: false, schedule: false }).start();
  onTestFinished(() => boss.stop({ graceful: false }));
  for (const queue of QUEUES) await boss.createQueue(queue);
  await scalesAndShares(journal, {
    settings: { "queues.type": "postgres", "queues.kind": "pg-boss", "queues.url": url, "queues.schema": schema },
    worker: { command: nodeWorker("pg-boss.js", url, schema, journal.folder) },
    publish: (name, tasks) => boss.insert(tasks.map((task) => ({ name, data: { task } }))),
  });
});

async function natsSource(journal: ReturnType<typeof openJournal>, consumer = {}) {
  const nats = await startNats();
  onTestFinished(nats.stop);
  await nats.manager.streams.add({ name: "JOBS", subjects: ["jobs.*"], retention: "workqueue" });
  for (const name of QUEUES) {
    await nats.manager.consumers.add("JOBS", {
      durable_name: name,
      filter_subject: `jobs.${name}`,
      ack_policy: "explicit",
      ...consumer,
    });
  }
  const client = jetstream(nats.client, { timeout: 60_000 });
  return {
    client,
    settings: { "queues.type": "nats", "queues.url": nats.url, "queues.stream": "JOBS" },
    worker: { command: nodeWorker("nats.js", nats.host, "JOBS", journal.folder) },
    publish: (queue, tasks) => Promise.all(tasks.map((task) => client.publish(`jobs.${queue}`, task))),
  };
}

it.skipIf(!NATS)("NATS workers are scaled from zero, rebalanced and scaled back", async () => {
  const journal = openJournal();
  await scalesAndShares(journal, await natsSource(journal));
});

it.skipIf(!NATS)("a pool at zero wakes for the task that a dead NATS worker held", async () => {
  const journal = openJournal();
  const source = await natsSource(journal, { ack_wait: 2e9 });
  await source.publish("first", journal.tasks("first", 1));
  await (await source.client.consumers.get("JOBS", "first")).next();
  await startPools(source);
  await journal.finish();
  journal.expectNoneLost();
});
