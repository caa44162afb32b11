import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import { describe, expect, it, onTestFinished } from "vitest";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { configure, type Installation, startDaemon } from "../support/daemon.js";
import { ROOT, tempFolder } from "../support/files.js";
import { RABBITMQ, startRabbitMq } from "../support/rabbitmq.js";
import { REDIS, startRedis } from "../support/redis.js";
import { waitFor } from "../support/wait.js";

const TASKS = 10;
const SHAPE = { cpu: 0.1, memory: "64MB", max: 2 };
/** A BullMQ worker whose tasks take a second. It keeps a journal as `consumer.js` does. */
const BULLMQ_WORKER = `
  const { Worker } = require(${JSON.stringify(join(ROOT, "node_modules/bullmq"))});
  const [port, journal] = process.argv.slice(1);
  const work = async (job) => {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    require("node:fs").appendFileSync(journal, "done " + job.id + "\\n");
  };
  const worker = new Worker("ocr", work, { connection: { host: "127.0.0.1", port: Number(port) } });
  process.once("SIGTERM", () => worker.close().then(() => process.exit()));`;

/** Runs a batch under each of two daemons, one after the other, and records both with no daemon running. */
async function recordAcrossRestart(installation: Installation, folder: string, publish: () => Promise<unknown>) {
  for (const batch of [1, 2]) {
    const daemon = await startDaemon(installation);
    const sampled = (what: string, test: (pool) => boolean) =>
      waitFor(what, async () => {
        const [latest] = (await daemon.get("/api/journal?log=samples&latest=1")).entries;
        return latest && test(latest.value[0]);
      });
    const isEmpty = ({ ready, inFlight }) => ready === 0 && inFlight === 0;
    await sampled("the empty queue", isEmpty);
    await publish();
    await sampled("the batch", ({ ready }) => ready > 0);
    const done = () => readFileSync(join(folder, "journal"), "utf8").match(/^done/gm)?.length;
    await waitFor("the tasks", () => done() === batch * TASKS);
    await sampled("the end of the batch", isEmpty);
    await daemon.stop();
  }
  const file = join(folder, "day.yml");
  const { code, stderr } = await installation.cli(["record", "--output", file]);
  expect(code, stderr).toBe(0);
  const { workload, pools } = loadScenario(file);
  const meanMs = workload.durationMs.reduce((sum, ms) => sum + ms) / workload.count;
  return { tasks: workload.count, meanMs, taskTimeMs: pools[0].taskTimeMs };
}

/** A busy machine stretches the tasks, but not to the 30 s that the scaler first guesses. */
function expectTwoBatches({ tasks, meanMs, taskTimeMs }) {
  expect(Math.abs(tasks - 2 * TASKS)).toBeLessThanOrEqual(2);
  expect(meanMs).toBeGreaterThan(500);
  expect(meanMs).toBeLessThan(10_000);
  expect(taskTimeMs).toBeLessThan(20_000);
}

describe("record, across a restart of the daemon", () => {
  it.skipIf(!RABBITMQ)("gives the tasks that went through RabbitMQ", { timeout: 400_000 }, async () => {
    const rabbitmq = await startRabbitMq();
    onTestFinished(() => rabbitmq.stop());
    await rabbitmq.publish("ocr");
    const folder = tempFolder({ journal: "" });
    const command = [process.execPath, join(ROOT, "test/e2e/consumer.js"), rabbitmq.amqpUrl, "ocr", folder];
    const installation = await configure({
      settings: { "queues.type": "rabbitmq", "queues.url": rabbitmq.url },
      pools: { ocr: { ...SHAPE, command } },
    });
    const publish = () => rabbitmq.publish("ocr", Array(TASKS).fill("task 1"));
    expectTwoBatches(await recordAcrossRestart(installation, folder, publish));
  });

  it.skipIf(!REDIS)("gives the tasks that went through BullMQ on Redis", { timeout: 400_000 }, async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    const queue = new Queue("ocr", { connection: { host: "127.0.0.1", port: redis.port } });
    onTestFinished(() => queue.close());
    await queue.waitUntilReady();
    const folder = tempFolder({ journal: "" });
    const command = [process.execPath, "-e", BULLMQ_WORKER, `${redis.port}`, join(folder, "journal")];
    const installation = await configure({
      settings: { "queues.type": "redis", "queues.url": redis.url },
      pools: { ocr: { ...SHAPE, command, source: { kind: "bullmq" } } },
    });
    const publish = () => queue.addBulk(Array.from({ length: TASKS }, () => ({ name: "task", data: {} })));
    expectTwoBatches(await recordAcrossRestart(installation, folder, publish));
  });
});
