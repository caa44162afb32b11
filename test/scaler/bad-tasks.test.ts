import { describe, expect, test } from "vitest";
import { HOUR, INTERVAL, MINUTE, Rig, type RigOptions, SECOND } from "./rig.js";

const EMBEDDED = { maxAttempts: 3 } as const;
const QUORUM = { source: "broker", maxAttempts: 21 } as const;
const SOURCES = [
  ["the task service", EMBEDDED],
  ["a source with counts only", { ...EMBEDDED, view: "counts" }],
  ["a source without counters", { ...EMBEDDED, view: "no-counters" }],
  ["a quorum queue", QUORUM],
  ["a quorum queue whose consumers have no names", { ...QUORUM, view: "counts" }],
] as const;

/** Its workers start so fast that one can take a task and die between two readings. */
const quick = (options: Partial<RigOptions>, pool: RigOptions["pools"][string]) =>
  new Rig({ nodes: [16], ...options, pools: { a: { startupMs: SECOND, ...pool } } });

const goodTasksLeft = ({ world }: Rig) =>
  [...world.tasks.unfinished.values()].filter(({ isPoison }) => !isPoison).length;

describe.each(SOURCES)("on %s", (_, source) => {
  async function expectOnlyPoisonToFail(rig: Rig, poison: number, withinMs: number) {
    await rig.until(() => goodTasksLeft(rig) === 0, withinMs);
    await rig.untilDone();
    await rig.run(MINUTE);
    expect([...rig.world.tasks.givenUp.values()].map(({ isPoison }) => isPoison)).toEqual(Array(poison).fill(true));
    expect(rig.events("error-mode-began")).toEqual([]);
  }

  test("one task in 50 that ends its worker does not stop the pool", async () => {
    const rig = quick(source, { max: 4 });
    for (let fifty = 0; fifty < 20; fifty++) {
      rig.publish("a", 49, SECOND);
      rig.publishPoison("a");
    }
    // The tasks take 245 s, and each crash costs one of four workers an interval.
    await expectOnlyPoisonToFail(rig, 20, 270 * SECOND + (20 * source.maxAttempts * INTERVAL) / 3);
  });

  test.each([1, 4, 16])("three such tasks at the head do not stop a new pool of %d", async (max) => {
    const rig = quick(source, { max });
    rig.publishPoison("a", 3);
    rig.publish("a", 100, SECOND);
    await expectOnlyPoisonToFail(
      rig,
      3,
      30 * SECOND + (100 * SECOND + 3 * source.maxAttempts * INTERVAL) / max + MINUTE,
    );
  });

  test("one such task alone fails, and leaves the pool ready for the next", async () => {
    const rig = quick(source, {});
    rig.publishPoison("a");
    await expectOnlyPoisonToFail(rig, 1, MINUTE);
  });

  test.each([
    [1, 30],
    [4, 100],
    [16, 40],
  ])("a launch of %d that crashes on every task stops before it fails a queue of %d", async (max, tasks) => {
    const rig = quick(source, { max });
    rig.pool("a").badRelease = "crashes";
    rig.publish("a", tasks, SECOND);
    await rig.until(() => rig.events("error-mode-began").length > 0, 7 * MINUTE);
    const starts = rig.sent("start").length;
    await rig.run(HOUR);
    expect(rig.events("error-mode-ended")).toEqual([]);
    // At doubling waits an hour has seven probes, each of which is repeated as often as a broker repeats its task.
    expect(rig.sent("start").length - starts).toBeLessThanOrEqual(7 * ("source" in source ? source.maxAttempts : 1));
    expect(rig.world.tasks.givenUp.size).toBeLessThanOrEqual(tasks / 3);
    expect(rig.status("a").reason).toContain("exit code 1");
  });

  test("a launch that crashes before it takes a task stops within a minute", async () => {
    const rig = quick(source, { max: 4 });
    rig.pool("a").crashing = true;
    rig.publish("a", 100, SECOND);
    await rig.until(() => rig.events("error-mode-began").length > 0, MINUTE);
    expect(rig.status("a").crashes).toBeUndefined();
  });

  test("a launch that has worked is probed often, and is back with its first success", async () => {
    const rig = quick(source, { max: 4 });
    rig.publish("a", 2000, SECOND);
    await rig.run(MINUTE);
    await rig.restart();
    rig.pool("a").badRelease = "crashes";
    for (const job of rig.workers("a")) job.badRelease = "crashes";
    await rig.until(() => rig.status("a").errorMode, 3 * MINUTE);
    await rig.run(20 * MINUTE);
    rig.pool("a").badRelease = undefined;
    await rig.until(() => rig.count("a") === 4, 90 * SECOND);
    expect(rig.events("error-mode-ended")).toMatchObject([{ cause: "a task succeeded" }]);
  });
});

test.each(["activity", "counts"] as const)("probes get past a bad task at the head of a queue (%s)", async (view) => {
  const rig = quick({ ...QUORUM, view }, { max: 1 });
  rig.pool("a").crashing = true;
  rig.publishPoison("a");
  rig.publish("a", 10, SECOND);
  await rig.until(() => rig.events("error-mode-began").length > 0);
  rig.pool("a").crashing = false;
  await rig.untilDone(10 * MINUTE);
});

test("a task that succeeds long after the crashes is not taken for a failed one that was published again", async () => {
  const rig = quick({ ...EMBEDDED, view: "counts" }, { max: 1 });
  await rig.run(INTERVAL);
  rig.publishPoison("a", 2);
  await rig.untilDone();
  rig.publish("a", 11, MINUTE);
  await rig.untilDone();
  expect(rig.events("error-mode-began")).toEqual([]);
});

test("a mended release is not blamed for the tasks that the crashes before it left", async () => {
  const rig = quick(QUORUM, { max: 1, concurrency: 8, startupMs: 40 * SECOND });
  rig.pool("a").badRelease = "crashes";
  rig.publish("a", 8, 5 * MINUTE);
  await rig.until(() => rig.sent("start").length === 2);
  rig.pool("a").badRelease = undefined;
  rig.edit("a", "mended");
  await rig.untilDone(15 * MINUTE);
  expect(rig.events("warning").filter(({ message }) => message.includes("halted"))).toEqual([]);
});

test("tasks that are lost with their workers are not taken for successes", async () => {
  const rig = quick({ maxAttempts: 1, view: "ready-only" }, { max: 2, redelivers: false });
  rig.pool("a").badRelease = "crashes";
  rig.publish("a", 100, SECOND);
  await rig.run(HOUR);
  expect(rig.events("error-mode-ended")).toEqual([]);
  expect(rig.world.tasks.givenUp.size).toBeLessThan(15);
});

test("the work of another owner's consumer does not excuse a launch that cannot start", async () => {
  const rig = quick(QUORUM, { max: 4 });
  const pool = rig.pool("a");
  rig.world.submit("other", pool, rig.node("n1"), pool.spec.shape, "v0", false);
  rig.publish("a", 5000, SECOND);
  await rig.world.tick();
  pool.crashing = true;
  await rig.run(10 * MINUTE);
  expect([rig.events("error-mode-began").length, rig.events("error-mode-ended").length]).toEqual([1, 0]);
});

describe("the status", () => {
  test("names bad tasks as the cause of crashes, with the source's advice, for a while", async () => {
    const rig = quick(QUORUM, { max: 1 });
    rig.publishPoison("a");
    await rig.untilDone();
    await rig.run(MINUTE);
    expect(rig.status("a")).toMatchObject({
      crashes: { count: 21, lastCause: expect.stringContaining("exit code 1"), advice: "Lower the delivery limit." },
      failures: { held: 1 },
    });
    await rig.run(10 * MINUTE);
    expect(rig.status("a").crashes).toBeUndefined();
  });

  test("does not advise more workers for tasks that fail, and keeps their count", async () => {
    const rig = quick(QUORUM, { max: 2 });
    rig.pool("a").badRelease = "fails";
    rig.publish("a", 600, SECOND);
    await rig.run(4 * MINUTE);
    expect(rig.status("a")).toMatchObject({ limit: "failing-tasks", failures: { share: 1 } });
    expect(rig.status("a").failures.rate).toBeCloseTo(2, 0);
    await rig.untilDone();
    await rig.run(MINUTE);
    expect(rig.status("a").reason).toBe("100% of its recent attempts have failed");
    await rig.run(HOUR);
    expect(rig.status("a")).toMatchObject({ limit: "tasks", failures: { held: 600 } });
  });

  test.each([2 * INTERVAL, 5 * MINUTE])(
    "does not count tasks that our kills hand back as failures (%d)",
    async (ms) => {
      const rig = quick({ ...QUORUM, settings: { supervisor: "direct" } }, {});
      rig.publish("a", 16, HOUR);
      await rig.run(MINUTE);
      await rig.control({ type: "pin", pool: "a", workers: 0, untilMs: rig.world.wallMs + ms });
      await rig.run(ms + MINUTE);
      expect(rig.world.tasks.figures("a", rig.now).failures.total).toBe(16);
      expect(rig.status("a").failures).toMatchObject({ rate: 0, share: 0 });
    },
  );

  test("has no figures of failures where the source has none", async () => {
    const rig = quick({ view: "no-counters" }, {});
    await rig.run(INTERVAL);
    expect(rig.status("a").failures).toBeUndefined();
  });
});
