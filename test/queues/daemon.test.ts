import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import { describe, expect, it, onTestFinished } from "vitest";
import { CLI } from "../support/cli.js";
import { configure, startDaemon } from "../support/daemon.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { REDIS, startRedis } from "../support/redis.js";
import { waitFor } from "../support/wait.js";

const SIX_SLOTS = { "cluster.local-nodes": "n1 cpu=6 memory=6GB" };
const pool = (command: string[], fields = {}) => ({ command, cpu: 1, memory: 64, ...fields });
const IDLER = ["sleep", "600"];

async function targetsOf(daemon) {
  return Object.fromEntries((await daemon.status()).pools.map(({ name, target }) => [name, target]));
}

describe.skipIf(!REDIS)("the daemon on Redis", () => {
  async function onRedis(kind: string) {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    return { redis, settings: { ...SIX_SLOTS, "queues.type": "redis", "queues.url": redis.url, "queues.kind": kind } };
  }

  it("gives the room of a queue whose workers limit its rate to its neighbour, and names the limiter", async () => {
    const { redis, settings } = await onRedis("bullmq");
    const queue = new Queue("limited", { connection: { host: "127.0.0.1", port: redis.port } });
    await queue.addBulk(Array(5000).fill({ name: "job", data: {} })).finally(() => queue.close());
    await redis.client.lpush("free", ...Array(20).fill("task"));
    const worker = [process.execPath, join(import.meta.dirname, "limited-worker.js")];
    const daemon = await startDaemon({
      settings: { ...settings, "scaling.scale-after": "3s" },
      pools: {
        limited: pool(worker, { env: { REDIS_PORT: redis.port, LIMITED: 1 }, startup: "1s" }),
        free: pool(IDLER, { source: { kind: "list" }, startup: "1s" }),
      },
    });
    expect((await targetsOf(daemon)).limited).toBeGreaterThan(3);
    await expect.poll(() => targetsOf(daemon), { timeout: 90_000, interval: 200 }).toEqual({ limited: 1, free: 5 });
    await waitFor("its reason", async () => /stayed idle.*rate limiter/.test((await daemon.pool("limited")).reason));
  });

  it("divides a shared queue, and starts no worker for entries whose consumer is gone", async () => {
    const { redis, settings } = await onRedis("list");
    await redis.client.lpush("common", "1", "2", "3");
    await redis.client.multi().xgroup("CREATE", "events", "g", "0", "MKSTREAM").xadd("events", "*", "a", "b").exec();
    await redis.client.xreadgroup("GROUP", "g", "ended", "STREAMS", "events", ">");
    const source = { url: redis.url.replace("127.0.0.1", "localhost") };
    const installation = await configure({
      settings,
      pools: {
        a: pool(IDLER, { queue: ["own", "common"], weight: 2, startup: "1h" }),
        b: pool(IDLER, { queue: "common", source, startup: "1h" }),
        events: pool(IDLER, { source: { kind: "stream" } }),
      },
    });
    const daemon = await startDaemon(installation);
    expect(await targetsOf(daemon)).toMatchObject({ a: 2, b: 1 });
    await expect.poll(() => targetsOf(daemon), { timeout: 90_000, interval: 200 }).toEqual({ a: 2, b: 1, events: 0 });
    const gone = expect.stringContaining("1 task held by consumers that are gone");
    expect((await daemon.status()).warnings).toContainEqual(gone);
    expect((await installation.cli(["check"])).stderr).toEqual(gone);
    expect((await installation.cli(["failed", "b"])).stdout).toContain("(redis, list) keeps no failed tasks");
    expect(await installation.cli(["failed", "b", "--retry"])).toMatchObject({ code: 2 });
  });
});

it("lists and retries the failed tasks of all a pool's embedded queues", async () => {
  const folder = tempFolder();
  const script = 'test -e "$0/mended" || { echo "no such scanner" >&2; exit 1; }; echo "$(cat)" >> "$0/done"';
  const daemon = await startDaemon({
    settings: { ...SIX_SLOTS, "tasks.max-attempts": 1 },
    pools: {
      scans: pool([process.execPath, CLI, "worker", "--", "sh", "-c", script, folder], { queue: "high, low", max: 1 }),
    },
  });
  await daemon.cli(["publish", "scans", "page-1"]);
  await daemon.cli(["publish", "scans", "page-2\u001b[2J", "--queue", "low"]);
  await waitFor("both to fail", async () => (await daemon.pool("scans")).failures.held === 2);
  const { stdout } = await daemon.cli(["failed", "scans"]);
  expect(stdout).toMatch(/high .*page-1 .*no such scanner.*low .*page-2.*scans has 2 failed tasks\./s);
  expect(stdout).not.toContain("\u001b");
  const listed = JSON.parse((await daemon.cli(["failed", "scans", "--limit", "1", "--json"])).stdout);
  expect(listed).toMatchObject({ count: 2, tasks: [{ queue: "high", attempts: 1 }] });
  expect(await daemon.cli(["failed", "scan"])).toMatchObject({ code: 2, stderr: expect.stringContaining('"scans"') });

  writeFiles(folder, { mended: "" });
  expect((await daemon.cli(["failed", "scans", "--retry", "--url", daemon.url])).stdout).toContain("2 failed tasks");
  await waitFor("both to be done", () => readFileSync(join(folder, "done"), "utf8").trim().split("\n").length === 2);
});
