import { expect, test } from "vitest";
import type { ClusterState } from "../../src/ports/cluster.js";
import { filled, HOUR, INTERVAL, MINUTE, present, Rig, SECOND } from "./rig.js";

// Situations that users of other scalers have reported.

const busy = (rig: Rig, pool: string) => rig.workers(pool).flatMap(({ id, work }) => (work.length > 0 ? [id] : []));

test.each(["smart", "direct"] as const)(
  "four workers become two under %s, and the idle ones go",
  async (supervisor) => {
    const rig = new Rig({ settings: { supervisor }, pools: { a: {} } });
    rig.publish("a", 2, 10 * SECOND);
    rig.publish("a", 2, 30 * MINUTE);
    await rig.run(30 * SECOND);
    const working = busy(rig, "a");
    await rig.until(() => rig.count("a") === 2, 3 * MINUTE);
    expect(rig.ids("a")).toEqual(working);
  },
);

test("every forced end of a draining worker is told, with the work lost", async () => {
  const rig = await filled({ settings: { maxDurationMs: MINUTE } });
  await rig.control({ type: "pin", pool: "a", workers: 2, untilMs: rig.world.wallMs + HOUR });
  await rig.run(2 * MINUTE);
  expect(rig.events("worker-killed")).toMatchObject(Array(2).fill({ cause: "max-duration", lostMs: 85 * SECOND }));
});

test("20 workers with 10 tasks in flight fall to 10 once the window has passed", async () => {
  const rig = new Rig({ nodes: [20], settings: { observeWindowMs: 3 * MINUTE }, pools: { a: {} } });
  rig.publish("a", 10, 10 * SECOND);
  rig.publish("a", 10, HOUR);
  await rig.run(3 * MINUTE);
  expect(rig.count("a")).toBe(20);
  await rig.run(2 * MINUTE);
  expect(busy(rig, "a")).toEqual(rig.ids("a"));
  expect(rig.count("a")).toBe(10);
});

test("on a full cluster nothing is asked for that does not fit", async () => {
  const rig = new Rig({ nodes: [25, 25], pools: { a: {} } });
  rig.publish("a", 150, HOUR);
  await rig.run(5 * MINUTE);
  expect(rig.status("a")).toMatchObject({ ready: 100, workers: { busy: 50, waiting: 0 } });
  expect(rig.writes).toHaveLength(50);
});

test("42 tasks and max 42 give 42 workers, though the cluster's list is one iteration old", async () => {
  let last: ClusterState | undefined;
  const rig = new Rig({
    nodes: [100],
    pools: { a: { max: 42 } },
    adapt: (parts) => {
      const read = async () => {
        const stale = last;
        last = await parts.cluster.read([]);
        return stale ?? last;
      };
      return { ...parts, cluster: { ...parts.cluster, read } };
    },
  });
  rig.publish("a", 42, HOUR);
  await rig.run(5 * MINUTE);
  expect(rig.sent("start")).toHaveLength(42);
});

test("a pool that fills up gets the room of another's idle workers at once", async () => {
  const rig = new Rig({ nodes: [5], settings: { observeWindowMs: HOUR, scaleAfterMs: HOUR }, pools: { a: {}, b: {} } });
  rig.publish("a", 2, 10 * SECOND);
  rig.publish("a", 2, HOUR);
  rig.publish("b", 1, HOUR);
  await rig.run(30 * SECOND);
  rig.publish("b", 100, HOUR);
  await rig.until(() => rig.count("b") === 3, 2 * INTERVAL);
  expect(busy(rig, "a")).toHaveLength(2);
});

test("two workers with min 1 and no tasks become one", async () => {
  const rig = new Rig({ pools: { a: { min: 1 } } });
  rig.publish("a", 2, 20 * SECOND);
  await rig.until(() => rig.count("a") === 2);
  await rig.run(5 * MINUTE);
  expect(rig.count("a")).toBe(1);
});

test("stages that feed each other all progress, and all shrink", async () => {
  const rig = new Rig({ nodes: [6], pools: { a: {}, b: {}, c: {} } });
  const figures = (pool: string) => rig.world.tasks.figures(pool, rig.now);
  const feed = (from: string, to: string) =>
    rig.publish(to, present(figures(from).completed) - present(figures(to).published), 20 * SECOND);
  rig.publish("a", 200, 20 * SECOND);
  let doneInA = 0;
  await rig.until(() => {
    feed("a", "b");
    feed("b", "c");
    if (figures("c").completed === 0) doneInA = present(figures("a").completed);
    return figures("c").completed === 200;
  });
  expect(doneInA).toBeLessThan(100);
  await rig.until(() => rig.world.jobs.size === 0, 5 * MINUTE);
});

test("20 pools, each allowed 1,000 workers, share the cluster", async () => {
  const names = Array.from({ length: 20 }, (_, index) => `p${index}`);
  const rig = new Rig({
    nodes: Array(5).fill(20),
    pools: Object.fromEntries(names.map((name) => [name, { max: 1000 }])),
  });
  for (const name of names) rig.publish(name, 1000, MINUTE);
  await rig.run(SECOND);
  expect(names.map((name) => rig.count(name))).toEqual(Array(20).fill(5));
});

test("a queue that is always empty causes no action once settled", async () => {
  const rig = new Rig({ pools: { a: { min: 2 }, b: {} } });
  await rig.run(2 * HOUR);
  expect(rig.writes).toHaveLength(2);
  expect(rig.log.filter(({ type, t }) => t > 0 && type !== "planned")).toEqual([]);
});

test("a pool that has just shrunk grows at once", async () => {
  const rig = new Rig({ pools: { a: { min: 1 } } });
  rig.publish("a", 4, 20 * SECOND);
  await rig.until(() => rig.events("worker-ended").length === 3);
  rig.publish("a", 50, MINUTE);
  await rig.run(INTERVAL);
  expect(rig.count("a")).toBe(4);
});

test("200 tasks of 5 s with min 3 and max 15 get 15 workers", async () => {
  const rig = new Rig({
    nodes: [32],
    pools: { a: { min: 3, max: 15, taskTimeMs: 5 * SECOND, startupMs: 20 * SECOND } },
  });
  await rig.run(MINUTE);
  rig.publish("a", 200, 5 * SECOND);
  await rig.run(INTERVAL);
  expect(rig.count("a")).toBe(15);
});

test("8 workers stay while their source fails, and the status says why", async () => {
  const rig = new Rig({ nodes: [16], pools: { a: { fallback: 1 } } });
  rig.publish("a", 8, 20 * SECOND);
  await rig.run(INTERVAL);
  rig.faults.queueErrors = 1;
  await rig.run(HOUR);
  expect(rig.count("a")).toBe(8);
  expect(rig.status("a")).toMatchObject({
    limit: "unknown-figures",
    reason: expect.stringContaining("broker is down"),
  });
});

test("with fallback 1, one worker starts while the source fails", async () => {
  const rig = new Rig({ pools: { a: { fallback: 1 } } });
  rig.faults.queueErrors = 1;
  await rig.run(10 * MINUTE);
  expect(rig.writes).toEqual(["start a-d1-1"]);
});

test("a queue that does not exist is reported once, and the other pools scale", async () => {
  const rig = new Rig({ pools: { a: {}, typo: { min: 1, fallback: 1 } } });
  rig.deleteQueue("typo");
  rig.publish("a", 99, HOUR);
  await rig.run(10 * MINUTE);
  expect([rig.count("a"), rig.writes.length]).toEqual([4, 4]);
  expect(rig.events("warning")).toMatchObject([{ message: expect.stringContaining("there is no queue typo") }]);
});

test("one decision reads the clock once", async () => {
  const seen = new Set<number>();
  let reads = 0;
  const rig = new Rig({
    pools: { a: { min: 1 } },
    adapt: (parts) => ({
      ...parts,
      clock: { ...parts.clock, nowMs: () => parts.clock.nowMs() + reads++ },
      pools: { read: (nowMs) => parts.pools.read(nowMs).finally(() => seen.add(nowMs)) },
      onEvent: ({ atMs }) => seen.add(atMs),
    }),
  });
  await rig.run(SECOND);
  expect(rig.count("a")).toBe(1);
  expect(seen.size).toBe(1);
});
