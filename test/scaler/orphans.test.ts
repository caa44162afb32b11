import { describe, expect, test } from "vitest";
import { HOUR, INTERVAL, MINUTE, Rig, type RigOptions, SECOND } from "./rig.js";

async function three(options: Partial<RigOptions> = {}) {
  const rig = new Rig({
    nodes: [8],
    ...options,
    pools: { a: { min: 1 }, b: { min: 1 }, c: { min: 1 }, ...options.pools },
  });
  await rig.run(30 * SECOND);
  return rig;
}

describe.each(["deleteFolder", "deleteQueue"] as const)("after %s", (vanish) => {
  test.each([
    ["smart", "worker-pilled"],
    ["direct", "worker-killed"],
  ] as const)("%s stops the orphans after scale-after", async (supervisor, type) => {
    const rig = await three({ settings: { supervisor } });
    rig[vanish]("a");
    await rig.run(5 * MINUTE);
    expect(rig.events(type)).toMatchObject([{ pool: "a", t: 90 * SECOND, reason: expect.stringContaining("orphan") }]);
    expect(["a", "b", "c"].map((pool) => rig.count(pool))).toEqual([0, 1, 1]);
    expect(rig.sent("start")).toHaveLength(3);
  });

  test.each(["clusterErrors", "poolsUnreadable"] as const)("%s break the evidence", async (fault) => {
    const rig = await three();
    rig[vanish]("a");
    await rig.run(50 * SECOND);
    rig.faults[fault] = 1;
    await rig.run(INTERVAL);
    rig.faults[fault] = 0;
    expect(await rig.until(() => rig.count("a") === 0)).toBeGreaterThanOrEqual(MINUTE);
  });

  test("most vanishing together is no evidence, even if only one of them has workers", async () => {
    const rig = await three({ pools: { b: {} } });
    rig[vanish]("a");
    rig[vanish]("b");
    await rig.run(HOUR);
    expect(rig.count("a")).toBe(1);
    expect(rig.warnings).toContain("vanished");
  });

  test("vanishing one by one is evidence", async () => {
    const rig = await three();
    rig[vanish]("a");
    await rig.run(5 * MINUTE);
    rig[vanish]("b");
    await rig.run(5 * MINUTE);
    expect(["a", "b", "c"].map((pool) => rig.count(pool))).toEqual([0, 0, 1]);
  });
});

test.each([
  ["poolsUnreadable", "cannot be read"],
  ["poolsVanish", "pools.dir is empty"],
  ["queuesVanish", "Most queues have vanished"],
  ["queueErrors", "the broker is down"],
] as const)("%s is no evidence, before a restart or after", async (fault, warning) => {
  const rig = await three();
  rig.faults[fault] = 1;
  await rig.run(10 * MINUTE);
  await rig.restart();
  await rig.run(10 * MINUTE);
  expect(rig.sent("pill")).toEqual([]);
  expect(rig.warnings).toContain(warning);
});

test("a broker that loses all its queues is no evidence, however many pools use another", async () => {
  const source = { type: "rabbitmq", url: "http://broker" };
  // One broker, spelled in two ways.
  const rig = await three({ pools: { x: { min: 1, source }, y: { min: 1, source: { ...source, vhost: "/" } } } });
  rig.deleteQueue("x");
  rig.deleteQueue("y");
  await rig.run(10 * MINUTE);
  expect(rig.sent("pill")).toEqual([]);
});

test.each(["invalid", "unknown", "queueGone"] as const)(
  "a missing queue is no evidence while its source's other pools are %s",
  async (trouble) => {
    const rig = await three();
    rig.pool("b")[trouble] = true;
    rig.pool("c")[trouble] = true;
    await rig.run(5 * MINUTE);
    rig.deleteQueue("a");
    await rig.run(10 * MINUTE);
    expect(rig.sent("pill")).toEqual([]);
  },
);

test("the missing queue of a lone pool is evidence", async () => {
  const rig = new Rig({ pools: { a: { min: 1 } } });
  await rig.run(MINUTE);
  rig.deleteQueue("a");
  await rig.until(() => rig.count("a") === 0, 2 * MINUTE);
});

test("a job that is not ours is left alone, and its room counts as used", async () => {
  const rig = new Rig({ pools: { a: {} } });
  const pool = rig.pool("a");
  const stranger = rig.world.submit("a-stranger", pool, rig.node("n1"), pool.spec.shape, "v0", false);
  rig.publish("a", 20, MINUTE);
  await rig.run(MINUTE);
  expect(rig.count("a")).toBe(3);
  await rig.until(() => rig.count("a") === 0);
  expect(stranger.phase).toBe("running");
});

test("a deleted pool is forgotten after a day, restarts or not", async () => {
  const rig = await three({ tickMs: MINUTE, settings: { intervalMs: MINUTE } });
  await rig.run(5 * MINUTE);
  rig.deleteFolder("a");
  await rig.run(13 * HOUR);
  await rig.restart();
  expect(rig.stored.pools).toHaveLength(3);
  await rig.run(12 * HOUR);
  expect(rig.stored.pools).toHaveLength(2);
});
