// With AT_FULL_SIZE=1 these run on the default settings of Poolwright and RabbitMQ, and print how long the good tasks
// took. That lasts several minutes, so by default the intervals are short and the queues small.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { builtFile, CLI } from "../support/cli.js";
import { startDaemon } from "../support/daemon.js";
import { tempFolder } from "../support/files.js";
import { RABBITMQ, type RabbitMq, startRabbitMq } from "../support/rabbitmq.js";
import { waitFor } from "../support/wait.js";

const IS_FULL_SIZE = Boolean(process.env.AT_FULL_SIZE);
const WITHIN_MS = IS_FULL_SIZE ? 900_000 : 100_000;
const TIMING = IS_FULL_SIZE
  ? { "scaling.interval": "5s", "scaling.scale-after": "60s", "scaling.observe-window": "5m" }
  : { "scaling.scale-after": "20s" };
const LIBRARY = builtFile("worker/index.js");

const good = (count: number, from = 0) =>
  Array.from({ length: count }, (_, n) => `${IS_FULL_SIZE ? 300 : 20}ms #${from + n}`);

/** A daemon with the one pool `name`. */
async function start(name: string, library: string, fields: object, settings = {}) {
  const doneFile = join(tempFolder({ done: "" }), "done");
  const command = [process.execPath, join(import.meta.dirname, "poison.js"), doneFile, library];
  const pool = { command, cpu: 0.1, memory: "64MB", ...fields };
  const daemon = await startDaemon({ settings: { ...TIMING, ...settings }, pools: { [name]: pool } });
  const done = () => new Set(readFileSync(doneFile, "utf8").split("\n").filter(Boolean)).size;
  const status = () => daemon.pool(name);

  async function expectOnlyCrashersToFail(tasks: string[]) {
    const crashers = tasks.filter((task) => task === "crash").length;
    const fromMs = Date.now();
    await waitFor("the good tasks", () => done() === tasks.length - crashers, WITHIN_MS);
    if (IS_FULL_SIZE) console.log(`${name}: the good tasks took ${Math.round((Date.now() - fromMs) / 1000)} s`);
    const isOver = ({ ready, inFlight, failures }) => ready + inFlight === 0 && failures.held >= crashers;
    await waitFor("the crashers to fail", async () => isOver(await status()), WITHIN_MS);
    expect((await status()).failures.held).toBe(crashers);
    expect(daemon.logs().filter(({ event }) => event === "error-mode-began")).toEqual([]);
  }

  async function expectRollToHalt(env: object) {
    // A broker reports finished tasks late, and one worker can be told from the rest only against dozens of them.
    await waitFor("the daemon to see the old workers work", async () => (await status()).consumeRate >= 3, WITHIN_MS);
    daemon.writePool(name, { ...pool, max: 8, env: { ...env, REJECT: "1" } });
    const isOut = ({ limit, workers }) => limit === "roll-halted" && workers.draining === 0;
    await waitFor("the roll to halt", async () => isOut(await status()), WITHIN_MS);
    if (IS_FULL_SIZE) console.log(`${name}: ${(await daemon.cli(["status"])).stdout}`);
    expect(daemon.logs().filter(({ event }) => event === "worker-started")).toHaveLength(4);
    expect((await status()).roll).toMatchObject({ outdated: 2, halted: true });
  }

  const explain = async () => (await daemon.cli(["explain", name])).stdout;
  return { daemon, status, explain, expectOnlyCrashersToFail, expectRollToHalt };
}

describe("on an embedded queue", { timeout: 2 * WITHIN_MS }, () => {
  const fifties = Array.from({ length: IS_FULL_SIZE ? 20 : 5 }, (_, n) => [...good(49, 49 * n), "crash"]);

  it.each([
    ["one-in-fifty", { max: 4 }, fifties.flat()],
    ["three-first", { max: 1 }, ["crash", "crash", "crash", ...good(100)]],
    ["eight-at-once", { concurrency: 8 }, [...good(3), "crash", ...good(26, 3)]],
  ])("only the tasks that end their worker fail: %s", async (name, fields, tasks) => {
    const { daemon, explain, expectOnlyCrashersToFail } = await start(name, LIBRARY, fields);
    await daemon.cli(["publish", name], tasks.join("\n"));
    await expectOnlyCrashersToFail(tasks);
    expect(await explain()).toMatch(
      /Likely cause +A few tasks end the worker[\s\S]*Failures +\d+ tasks? failed for good/,
    );
  });

  it("a command that fails every task shows in the status, the explanation and the metrics", async () => {
    const command = [process.execPath, CLI, "worker", "--", "sh", "-c", "echo no such column >&2; exit 3"];
    const { daemon, status, explain } = await start("a", LIBRARY, { command, max: 1 });
    await daemon.cli(["publish", "a"], good(12).join("\n"));
    await waitFor("the tasks to fail", async () => (await status()).failures.held === 12, WITHIN_MS);
    expect((await daemon.cli(["status"])).stdout).toMatch(
      / 12 +100% of its recent attempts have failed.*no such column/,
    );
    expect(await explain()).toMatch(/limited by failing tasks[\s\S]*12 tasks failed for good; attempts fail at/);
    expect(await (await fetch(`${daemon.url}/metrics`)).text()).toContain('poolwright_pool_failed_tasks{pool="a"} 12');
  });

  it("a release that fails every task is taken out after its first worker", async () => {
    const { daemon, explain, expectRollToHalt } = await start("a", LIBRARY, { max: 3 });
    await daemon.cli(["publish", "a"], good(20_000).join("\n"));
    await expectRollToHalt({});
    expect(await explain()).toMatch(/the new workers failed \d+ of \d+ attempts.*no such column/);
  });
});

describe.skipIf(!RABBITMQ)("on RabbitMQ", { timeout: 2 * WITHIN_MS }, () => {
  let rabbitmq: RabbitMq;
  beforeAll(async () => {
    rabbitmq = await startRabbitMq(IS_FULL_SIZE ? { statisticsMs: 5000 } : {});
    return rabbitmq.stop;
  });

  async function startOn(type: string, name: string, library: string, fields: object, tasks: string[]) {
    const deadLetterQueue = library === LIBRARY ? undefined : `${name}.dead`;
    const deadLettering = deadLetterQueue && { deadLetterExchange: "", deadLetterRoutingKey: deadLetterQueue };
    await rabbitmq.withChannel(async (channel) => {
      if (deadLetterQueue) await channel.assertQueue(deadLetterQueue);
      await channel.assertQueue(name, { ...deadLettering, arguments: { "x-queue-type": type } });
      for (const task of tasks) channel.sendToQueue(name, Buffer.from(task));
    });
    const pool = { deadLetterQueue, env: { AMQP_URL: rabbitmq.amqpUrl }, ...fields };
    return start(name, library, pool, { "queues.type": "rabbitmq", "queues.url": rabbitmq.url });
  }

  it.each([1, 4])("a crasher at the head of a quorum queue does not stop %d plain consumers", async (max) => {
    const tasks = ["crash", ...good(100)];
    const { explain, expectOnlyCrashersToFail } = await startOn("quorum", `quorum-${max}`, "amqplib", { max }, tasks);
    await expectOnlyCrashersToFail(tasks);
    expect(await explain()).toMatch(/Likely cause .*delivery.limit/);
  });

  it("our worker parks a crasher of a classic queue", async () => {
    const tasks = ["crash", ...good(100)];
    const { expectOnlyCrashersToFail } = await startOn("classic", "classic", LIBRARY, { max: 1 }, tasks);
    await expectOnlyCrashersToFail(tasks);
  });

  it("our worker stops crashing on every task of a classic queue before it has parked them", async () => {
    const { status } = await startOn("classic", "all-crash", LIBRARY, { max: 4 }, Array(100).fill("crash"));
    await waitFor("error mode", async () => (await status()).errorMode, WITHIN_MS);
    expect((await status()).failures.held ?? 0).toBeLessThan(10);
  });

  it("a release that dead-letters every task is taken out after its first worker", async () => {
    const { expectRollToHalt } = await startOn("classic", "roll", "amqplib", { max: 3 }, good(20_000));
    await expectRollToHalt({ AMQP_URL: rabbitmq.amqpUrl });
  });
});
