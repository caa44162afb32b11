import { describe, expect, test } from "vitest";
import { InputError } from "../../src/model/problems.js";
import { cores, filled, HOUR, INTERVAL, MINUTE, present, Rig, SECOND } from "./rig.js";

describe("controls", () => {
  test.each(["a", undefined])("pausing %s holds it as it is, through a restart, until it is resumed", async (pool) => {
    const rig = new Rig({ pools: { a: {} } });
    rig.publish("a", 2, 20 * SECOND);
    await rig.run(INTERVAL);
    await rig.control({ type: "pause", pool });
    await rig.restart();
    await rig.run(5 * MINUTE);
    rig.publish("a", 99, MINUTE);
    await rig.run(5 * MINUTE);
    expect(rig.writes).toHaveLength(2);
    expect(rig.status("a")).toMatchObject({ paused: true, limit: "paused" });
    await rig.control({ type: "resume", pool });
    await rig.run(INTERVAL);
    expect(rig.count("a")).toBe(4);
  });

  test("resuming one pool while all are paused leaves the others paused", async () => {
    const rig = await filled({ pools: { b: {} } });
    await rig.control({ type: "pause" });
    await rig.control({ type: "resume", pool: "b" });
    expect(rig.scaler.status()).toMatchObject({ paused: false, pools: [{ paused: true }, { paused: false }] });
  });

  test("a paused pool's reserved workers are not started", async () => {
    const rig = await filled({ pools: { b: {} } }, MINUTE);
    rig.publish("b", 1, MINUTE);
    await rig.run(INTERVAL);
    await rig.control({ type: "pause", pool: "b" });
    await rig.run(5 * MINUTE);
    expect(rig.count("b")).toBe(0);
  });

  test("everything can be paused while the cluster is down", async () => {
    const rig = new Rig({ pools: { a: { min: 1 } } });
    rig.faults.clusterErrors = 1;
    await rig.run(INTERVAL);
    await rig.control({ type: "pause" });
    expect(rig.scaler.status().paused).toBe(true);
    rig.faults.clusterErrors = 0;
    await rig.run(MINUTE);
    expect(rig.writes).toEqual([]);
  });

  test.each([
    ["storeErrors", "the store is down"],
    ["storeLostReplies", "the store's reply was lost"],
  ] as const)("one that fails with %s says why each time, and never takes effect", async (fault, cause) => {
    const rig = await filled();
    rig.faults[fault] = 1;
    for (const control of [{ type: "pause" }, { type: "pause", pool: "a" }, { type: "roll", pool: "a" }] as const) {
      await expect(rig.control(control)).rejects.toThrow(new RegExp(`^Nothing was changed, .*: ${cause}$`));
    }
    rig.faults[fault] = 0;
    await rig.run(MINUTE);
    await rig.restart();
    expect(rig.status("a")).toMatchObject({ paused: false, roll: undefined });
  });

  test("one that follows a failed write needs no iteration in between", async () => {
    const rig = await filled();
    rig.faults.storeErrors = 1;
    await expect(rig.control({ type: "pause", pool: "a" })).rejects.toThrow();
    rig.faults.storeErrors = 0;
    await rig.control({ type: "pause", pool: "a" });
    expect(rig.status("a").paused).toBe(true);
  });

  test("several at once all take effect", async () => {
    const rig = await filled({ pools: { b: {} } });
    await Promise.all([rig.control({ type: "pause" }), rig.control({ type: "unpin", pool: "b" })]);
    expect([rig.scaler.status().paused, rig.stored.paused]).toEqual([true, true]);
  });

  test("a pin holds a size, through a restart, until its time", async () => {
    const rig = new Rig({ pools: { a: {} } });
    await rig.run(INTERVAL);
    await rig.control({ type: "pin", pool: "a", workers: 3, untilMs: rig.world.wallMs + 10 * MINUTE });
    await rig.restart();
    await rig.run(9 * MINUTE);
    expect(rig.status("a")).toMatchObject({ limit: "pinned", workers: { idle: 3 } });
    await rig.until(() => rig.count("a") === 0, 3 * MINUTE);
    expect(rig.status("a").pin).toBeUndefined();
  });

  test("unpin ends a pin early", async () => {
    const rig = await filled({}, 10 * SECOND);
    await rig.control({ type: "pin", pool: "a", workers: 1, untilMs: rig.world.wallMs + HOUR });
    await rig.until(() => rig.count("a") === 1, 30 * SECOND);
    await rig.control({ type: "unpin", pool: "a" });
    await rig.until(() => rig.count("a") === 4, 30 * SECOND);
  });

  test.each([
    [{ type: "pause", pool: "nope" }, 'no pool "nope"'],
    [{ type: "pin", pool: "a", workers: 9, untilMs: 1e15 }, "max of 4"],
    [{ type: "pin", pool: "a", workers: 1, untilMs: 0 }, "in the past"],
  ] as const)("%j is refused", async (control, message) => {
    const rig = await filled({ pools: { a: { max: 4 } } });
    await expect(rig.control(control)).rejects.toThrow(InputError);
    await expect(rig.control(control)).rejects.toThrow(message);
  });
});

describe("a roll", () => {
  const outdated = (rig: Rig) => rig.workers("a").filter(({ revision }) => revision === "v0").length;

  test.each([
    { supervisor: "smart", growEarly: true },
    { supervisor: "smart", growEarly: false },
    { supervisor: "direct", growEarly: true },
  ] as const)("replaces one worker by a pill, then a quarter at a time (%j)", async (settings) => {
    const rig = await filled({ nodes: [12], settings }, 20 * SECOND);
    rig.edit("a", "v1");
    let fewest = 12;
    await rig.until(() => {
      fewest = Math.min(fewest, rig.workers("a").filter(({ pilled }) => !pilled).length);
      return outdated(rig) === 0;
    }, 10 * MINUTE);
    const [first, second] = rig.events("worker-pilled");
    expect(present(second).t - present(first).t).toBeGreaterThan(MINUTE);
    expect(fewest).toBe(9);
    expect(rig.sent("kill")).toEqual([]);
  });

  test("is begun by an operator too, and goes on after a restart", async () => {
    const rig = await filled({}, 20 * SECOND);
    await rig.control({ type: "roll", pool: "a" });
    await rig.restart();
    expect(rig.status("a").roll).toEqual({ outdated: 3, halted: false });
    await rig.until(() => outdated(rig) === 0, 10 * MINUTE);
    await rig.run(5 * MINUTE);
    expect(rig.events("worker-pilled")).toHaveLength(4);
  });

  test("halts while the new workers fail, and goes on once they are mended", async () => {
    const rig = await filled({}, 20 * SECOND);
    rig.pool("a").crashing = true;
    rig.edit("a", "broken");
    await rig.run(20 * MINUTE);
    expect(rig.status("a").roll).toEqual({ outdated: 3, halted: true, cause: expect.stringContaining("exit code 1") });
    rig.pool("a").crashing = false;
    rig.edit("a", "mended");
    await rig.until(() => outdated(rig) === 0, 10 * MINUTE);
  });

  test("does not begin if the new worker fits no node", async () => {
    const rig = await filled({}, 20 * SECOND);
    rig.edit("a", "v1", { shape: cores(64) });
    await rig.run(10 * MINUTE);
    expect(rig.status("a").roll).toEqual({ outdated: 4, halted: true, cause: "no node can run the new workers" });
  });
});

describe("the status", () => {
  test("gives a pool's figures, its limit and the time left", async () => {
    const rig = await filled({ pools: { a: { max: 2 }, idle: {} } }, 30 * SECOND);
    await rig.run(10 * MINUTE);
    const a = rig.status("a");
    expect(a).toMatchObject({ limit: "max", target: 2, inFlight: 2, workers: { busy: 2 }, starvedForMs: 0 });
    expect(present(a.timeLeftMs) / (present(a.ready) * 15 * SECOND)).toBeCloseTo(1, 0);
    expect(a.consumeRate).toBeCloseTo(2 / 30, 1);
    expect(rig.status("idle")).toMatchObject({ limit: "tasks", target: 0, timeLeftMs: 0 });
    expect(JSON.parse(JSON.stringify(rig.scaler.status()))).toEqual(rig.scaler.status());
  });

  test.each([
    [1, 20 * SECOND, "pill-ignored"],
    [0, HOUR, "pinned"],
  ])("tells a worker that ignores its pill (%d) from one on a long task", async (ignores, taskMs, limit) => {
    const rig = new Rig({ pools: { a: {} } });
    rig.faults.ignoredPills = ignores;
    rig.publish("a", 500, taskMs);
    await rig.run(30 * SECOND);
    await rig.control({ type: "pin", pool: "a", workers: 1, untilMs: rig.world.wallMs + HOUR });
    await rig.run(5 * MINUTE);
    expect(rig.status("a")).toMatchObject({ limit, workers: { draining: 3 } });
  });
});
