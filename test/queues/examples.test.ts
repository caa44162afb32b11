import { execFile } from "node:child_process";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { configure, startDaemon } from "../support/daemon.js";
import { ROOT } from "../support/files.js";
import { findProgram } from "../support/programs.js";
import { REDIS, startRedis } from "../support/redis.js";
import { waitFor } from "../support/wait.js";

const CELERY = findProgram("celery");
const SHORT_TIMES = ["scaling.interval=100ms", "scaling.scale-after=1s", "scaling.observe-window=1s"];

/** Runs the example in `config/<name>` as it is shipped, but on a Redis, a port and a state folder of its own. */
async function runExample(name: string, [program, script]: string[]) {
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const cwd = join(ROOT, "config", name);
  const PATH = [CELERY && dirname(CELERY), process.env.PATH].filter(Boolean).join(delimiter);
  const env = { REDIS_URL: redis.url, PATH, PYTHONDONTWRITEBYTECODE: "1" };
  const installation = { ...(await configure()), config: join(cwd, "poolwright.properties") };
  const settings = [...SHORT_TIMES, `queues.url=${redis.url}`, `state.dir=${installation.stateDir}`, "server.port=0"];
  const daemon = await startDaemon(installation, { args: settings.flatMap((setting) => ["--set", setting]), env });
  const published = { thumbnails: 0, reports: 0 };
  async function publish(queue: string, count: number) {
    await promisify(execFile)(program, [script, queue, `${count}`, "0.2"], { cwd, env: { ...process.env, ...env } });
    published[queue] += count;
  }
  return { redis, daemon, publish, published };
}

describe.skipIf(!REDIS)("real workers on Redis", () => {
  it.for([
    ["bullmq", [process.execPath, "publish.mjs"]],
    ["celery", ["python3", "tasks.py"]],
  ])("%s: are scaled up, rebalanced and scaled to zero, and run each task once", async ([name, publisher], context) => {
    context.skip(name === "celery" && !CELERY);
    const { redis, daemon, publish, published } = await runExample(name, publisher);
    const trail = (step, queue) => redis.client.lrange(`${step}:${queue}`, 0, -1);
    /** Waits while thumbnails keeps a backlog, however slow the machine is. */
    const underLoad = (what, probe) =>
      waitFor(what, async () => {
        if (published.thumbnails - (await trail("started", "thumbnails")).length < 30) await publish("thumbnails", 50);
        return probe(await daemon.get("/api/snapshot"));
      });

    await underLoad("thumbnails to fill the machine", ({ pools, workers }) => {
      return workers.length === 3 && pools.find((pool) => pool.name === "thumbnails").inFlight === 3;
    });
    await publish("reports", 4);
    await underLoad("reports to get their room", async () => (await trail("finished", "reports")).length > 0);
    await waitFor("the pools to empty", async () => {
      const { pools, workers } = await daemon.get("/api/snapshot");
      return workers.length === 0 && pools.every((pool) => pool.ready === 0 && pool.inFlight === 0);
    });

    for (const [queue, count] of Object.entries(published)) {
      const [started, finished] = [await trail("started", queue), await trail("finished", queue)];
      expect([started.length, finished.length, new Set(finished).size]).toEqual([count, count, count]);
    }
    expect(await daemon.stop()).toBe(0);
  });
});
