import { describe, expect, test, vi } from "vitest";
import { cores, filled, HOUR, INTERVAL, MINUTE, present, Rig, type RigOptions, SECOND } from "./rig.js";

async function failing(options: Partial<RigOptions> = {}) {
  const rig = new Rig({ ...options, pools: { a: {}, ...options.pools } });
  rig.pool("a").crashing = true;
  rig.publish("a", 500, MINUTE);
  await rig.until(() => rig.events("error-mode-began").length > 0 && rig.count("a") === 0, 2 * MINUTE);
  return rig;
}

describe("error mode", () => {
  test("begins when workers keep failing, says why, and leaves the room to others", async () => {
    const rig = await failing({ pools: { b: {} } });
    expect(rig.events("error-mode-began")).toMatchObject([
      { pool: "a", cause: expect.stringContaining("exit code 1") },
    ]);
    expect(rig.status("a")).toMatchObject({ limit: "error-mode", remedy: expect.stringContaining("clear-error") });
    rig.publish("b", 50, MINUTE);
    await rig.run(3 * INTERVAL);
    expect([rig.count("a"), rig.count("b")]).toEqual([0, 4]);
  });

  test("tries one probe at a time, at doubling waits up to a limit", async () => {
    const rig = await failing();
    const before = rig.events("worker-started").length;
    await rig.run(HOUR);
    const times = rig.events("worker-started").map(({ t }) => t);
    const waits = times.slice(before).map((t, index) => Math.round((t - present(times[before + index - 1])) / MINUTE));
    expect(waits).toEqual([1, 2, 4, 8, 16, 16]);
  });

  test("ends when a probe has stayed up, and no sooner", async () => {
    const rig = await failing();
    rig.pool("a").crashing = false;
    await rig.until(() => rig.count("a") > 0);
    expect(await rig.until(() => rig.count("a") > 1)).toBeGreaterThanOrEqual(MINUTE);
    expect(rig.events("error-mode-ended")).toMatchObject([{ cause: "a probe worker stayed up" }]);
    expect(rig.count("a")).toBe(4);
  });

  test("ends when worker.yml changes", async () => {
    const rig = await failing();
    rig.pool("a").crashing = false;
    rig.pool("a").spec = { ...rig.pool("a").spec, fileRevision: "mended" };
    await rig.run(INTERVAL);
    expect(rig.count("a")).toBe(4);
  });

  test("ends when an operator clears it", async () => {
    const rig = await failing();
    rig.pool("a").crashing = false;
    await rig.control({ type: "clear-error", pool: "a" });
    expect(rig.stored.pools[0].errorMode).toBeUndefined();
    await rig.run(INTERVAL);
    expect(rig.count("a")).toBe(4);
  });

  test("does not last for ever where a probe finds no room", async () => {
    const rig = await failing({ pools: { a: { shape: cores(4) }, b: { min: 1 } }, nodes: [4, 1] });
    rig.pool("a").crashing = false;
    rig.edit("b", "v0", { min: 2 });
    await rig.until(() => rig.world.tasks.finished > 0, 30 * MINUTE);
  });

  test("keeps the pool's live workers, which hold their room", async () => {
    const rig = await filled({ nodes: [8], pools: { a: { max: 2 } } });
    const before = rig.ids("a");
    rig.pool("a").crashing = true;
    rig.edit("a", "v0", { max: 8 });
    await rig.until(() => rig.status("a").errorMode, 2 * MINUTE);
    await rig.run(10 * MINUTE);
    expect(rig.ids("a")).toEqual(expect.arrayContaining(before));
    expect(rig.sent("pill")).toEqual([]);
  });

  test("survives a restart, and so does its probe", async () => {
    const rig = await failing({ pools: { a: { max: 1 } } });
    const { errorMode } = rig.status("a");
    await rig.restart();
    expect(rig.status("a").errorMode).toEqual(errorMode);

    rig.pool("a").crashing = false;
    await rig.until(() => rig.count("a") === 1);
    await rig.run(20 * SECOND);
    await rig.restart();
    await rig.until(() => !rig.status("a").errorMode, 2 * MINUTE);
  });

  test("begins when the cluster refuses every start", async () => {
    const rig = new Rig({ pools: { a: {} } });
    rig.faults.writeErrors = 1;
    rig.publish("a", 9, MINUTE);
    await rig.until(() => rig.events("error-mode-began").length > 0, 2 * MINUTE);
    expect(rig.status("a").reason).toContain("the cluster refused");
    rig.faults.writeErrors = 0;
    await rig.untilDone();
  });

  test("is not for one broken node: the pool keeps off it, says so, and tries it again later", async () => {
    const rig = new Rig({ nodes: [2, 2, 2], pools: { a: {} } });
    rig.node("n2").broken = true;
    rig.publish("a", 500, MINUTE);
    await rig.run(8 * MINUTE);
    expect(rig.events("error-mode-began")).toEqual([]);
    expect(rig.sent("start").length).toBeLessThan(12);
    expect(rig.warnings).toContain("Pool a keeps off node n2");
    rig.node("n2").broken = false;
    await rig.until(() => rig.count("a") === 6, 4 * MINUTE);
  });
});

describe("no failure:", () => {
  const staysOut = (rig: Rig) => expect(rig.events("error-mode-began")).toEqual([]);

  test.each(["smart", "direct"] as const)("young workers that %s stops", async (supervisor) => {
    const rig = await filled({ settings: { supervisor } });
    await rig.control({ type: "pin", pool: "a", workers: 0, untilMs: rig.world.wallMs + HOUR });
    await rig.run(INTERVAL + SECOND);
    for (const job of rig.workers("a")) rig.world.crash(job);
    await rig.run(MINUTE);
    expect(rig.events("worker-ended")).toHaveLength(4);
    staysOut(rig);
  });

  test("a lost node", async () => {
    const rig = await filled({ nodes: [4, 4] });
    rig.node("n1").cutOffAtMs = rig.now;
    await rig.run(MINUTE);
    expect(rig.events("worker-ended").map(({ ending }) => ending)).toEqual(Array(4).fill("lost"));
    staysOut(rig);
  });

  test("a preemption, which is told as one and costs its task no attempt", async () => {
    const rig = await filled();
    const workerEnded = vi.spyOn(rig.world.tasks, "workerEnded");
    for (const job of rig.workers("a")) rig.world.preempt(job);
    await rig.run(MINUTE);
    expect(rig.events("worker-ended").map(({ ending }) => ending)).toEqual(Array(4).fill("preempted"));
    expect(workerEnded.mock.calls.map(([, ending]) => ending)).toEqual(Array(4).fill("killed"));
    staysOut(rig);
  });

  test("rare crashes in a large pool, young or old", async () => {
    const rig = new Rig({ nodes: [50, 50], pools: { a: {} } });
    rig.publish("a", 5000, MINUTE);
    rig.faults.crashes = 0.001;
    await rig.run(15 * MINUTE);
    expect(rig.events("worker-ended").length).toBeGreaterThan(50);
    staysOut(rig);
  });

  test("workers that crashed while no daemon ran", async () => {
    const rig = await filled();
    await rig.run(2 * MINUTE);
    for (const job of rig.workers("a")) rig.world.crash(job);
    await rig.restart();
    expect(rig.count("a")).toBe(4);
    staysOut(rig);
  });
});

test("an invalid worker.yml excludes only its pool, keeps its workers, and mending it needs no restart", async () => {
  const rig = await filled({ nodes: [8], pools: { a: { max: 2 }, b: { max: 2 } } });
  rig.pool("a").invalid = true;
  rig.edit("a", "v0", { max: 4 });
  rig.publish("b", 50, 10 * MINUTE);
  await rig.run(5 * MINUTE);
  expect([rig.count("a"), rig.count("b")]).toEqual([2, 2]);
  expect(rig.status("a")).toMatchObject({ limit: "excluded", reason: "excluded: worker.yml is invalid" });
  rig.pool("a").invalid = false;
  await rig.run(INTERVAL);
  expect(rig.count("a")).toBe(4);
});

test("a pool whose artifact is missing gets no worker", async () => {
  const rig = new Rig({
    pools: { a: {} },
    adapt: (parts) => ({
      ...parts,
      pools: {
        read: async (nowMs) => (await parts.pools.read(nowMs)).map((pool) => ({ ...pool, excluded: "no a.jar" })),
      },
    }),
  });
  rig.publish("a", 5, MINUTE);
  await rig.run(5 * MINUTE);
  expect(rig.writes).toEqual([]);
  expect(rig.warnings).toContain("Pool a is excluded: no a.jar");
});
