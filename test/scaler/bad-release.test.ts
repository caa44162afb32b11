import { describe, expect, test } from "vitest";
import { filled, HOUR, INTERVAL, MINUTE, NEVER, Rig, type RigOptions, SECOND } from "./rig.js";

const SOURCES = [
  ["the task service", { maxAttempts: 3 }],
  ["a broker", { source: "broker", maxAttempts: 21, view: "counts" }],
] as const;

/** Eight workers that have worked for a while, with room and tasks for many more. */
async function working(options: Partial<RigOptions>, max = 8) {
  const rig = new Rig({ nodes: [16], ...options, pools: { a: { max, startupMs: SECOND } } });
  rig.publish("a", 20_000, 5 * SECOND);
  await rig.run(3 * MINUTE);
  return rig;
}

function release(rig: Rig, revision: string, badRelease?: "fails" | "crashes", fields = {}) {
  rig.pool("a").badRelease = badRelease;
  rig.edit("a", revision, fields);
}

const countOf = (rig: Rig, revision: string) => rig.workers("a").filter((job) => job.revision === revision).length;

describe.each(SOURCES)("on %s", (_, source) => {
  test("a release that fails every task gets one worker, loses it, and says why", async () => {
    const rig = await working(source);
    release(rig, "bad", "fails", { max: 16 });
    await rig.until(() => rig.status("a").limit === "roll");
    await rig.until(() => rig.status("a").roll.halted && countOf(rig, "bad") === 0, 40 * SECOND);
    await rig.restart();
    await rig.run(HOUR);
    expect(rig.sent("start")).toHaveLength(9);
    expect(countOf(rig, "v0")).toBe(7);
    expect(rig.world.tasks.givenUp.size).toBeLessThan(20);
    expect(rig.status("a")).toMatchObject({
      limit: "roll-halted",
      roll: { cause: expect.stringMatching(/\d+ of \d+/) },
    });
    expect(rig.warnings).toContain("The roll of a is halted");
  });

  test.each(["mended", "v0"])("a halted roll goes on once the release is %s", async (revision) => {
    const rig = await working(source);
    release(rig, "bad", "fails");
    await rig.run(3 * MINUTE);
    release(rig, revision);
    await rig.until(() => countOf(rig, revision) === 8, 6 * MINUTE);
    await rig.run(INTERVAL);
    expect([rig.status("a").roll, rig.warnings]).toEqual([undefined, ""]);
  });

  test("clear-error tries a rejected release again, on one worker", async () => {
    const rig = await working(source);
    release(rig, "bad", "fails");
    await rig.run(3 * MINUTE);
    await rig.control({ type: "clear-error", pool: "a" });
    expect(rig.stored.pools[0].rollout.rejected).toBeUndefined();
    await rig.run(3 * MINUTE);
    expect([rig.sent("start").length, rig.status("a").limit]).toEqual([10, "roll-halted"]);
  });

  test("the only worker of a pool is judged too", async () => {
    const rig = await working(source, 1);
    release(rig, "bad", "fails");
    await rig.run(10 * MINUTE);
    expect([rig.count("a"), rig.status("a").roll]).toMatchObject([0, { outdated: 0, halted: true }]);
  });

  test("a release that crashes on every task replaces one worker and no more", async () => {
    const rig = await working(source);
    release(rig, "bad", "crashes");
    await rig.run(20 * MINUTE);
    expect([countOf(rig, "v0"), rig.status("a").limit]).toEqual([7, "error-mode"]);
  });

  test("a sound release is not held for bad tasks, which end the old workers as well", async () => {
    const rig = new Rig({ nodes: [16], ...source, pools: { a: { max: 8, startupMs: SECOND } } });
    for (let hundred = 0; hundred < 50; hundred++) {
      rig.publish("a", 99, 5 * SECOND);
      rig.publishPoison("a");
    }
    await rig.run(3 * MINUTE);
    release(rig, "v1");
    await rig.until(() => countOf(rig, "v1") === 8, 6 * MINUTE);
    expect([...rig.events("error-mode-began"), ...rig.events("warning")]).toEqual([]);
  });

  test("a sound release goes through although every task begins to fail as it starts", async () => {
    const rig = await working(source);
    release(rig, "v1", "fails");
    for (const job of rig.workers("a")) job.badRelease = "fails";
    await rig.until(() => countOf(rig, "v1") === 8, 10 * MINUTE);
    expect(rig.status("a").limit).toBe("failing-tasks");
  });
});

test("a few failures before a release do not excuse it, where the old workers beside it fail none", async () => {
  const rig = new Rig({ nodes: [16], maxAttempts: 3, pools: { a: { min: 8, max: 8, startupMs: SECOND } } });
  await rig.run(MINUTE);
  for (const job of rig.workers("a")) job.badRelease = "fails";
  rig.publish("a", 3, 5 * SECOND);
  await rig.until(() => rig.world.tasks.givenUp.size === 3);
  for (const job of rig.workers("a")) job.badRelease = undefined;
  await rig.run(INTERVAL);
  release(rig, "bad", "fails");
  rig.publish("a", 20_000, 5 * SECOND);
  await rig.until(() => rig.status("a").roll?.halted === true, MINUTE);
  expect(rig.sent("start")).toHaveLength(9);
});

test("a new worker that has had no task beside a backlog does not prove its release", async () => {
  const rig = await filled({ pools: { a: { min: 2, max: 2, cap: 1 } } }, 5 * SECOND);
  await rig.run(MINUTE);
  rig.edit("a", "v1");
  await rig.run(3 * MINUTE);
  expect(rig.workers("a").map(({ revision, tasksTaken }) => [revision, tasksTaken > 0])).toEqual([
    ["v0", true],
    ["v1", false],
  ]);
  await rig.until(() => rig.status("a").roll === undefined, 5 * MINUTE);
});

test("a short scale-after proves no release before its failures can show", async () => {
  const settings = { scaleAfterMs: 15 * SECOND };
  const rig = await filled({ view: "counts", pools: { a: { startupMs: 2 * SECOND } }, settings }, 2 * SECOND);
  await rig.run(30 * SECOND);
  rig.pool("a").badRelease = "fails";
  rig.edit("a", "bad");
  await rig.until(() => rig.status("a").limit === "roll-halted", 2 * MINUTE);
  expect(rig.sent("start")).toHaveLength(5);
});

test("crashes on a bad task just before a release do not excuse its failures", async () => {
  const rig = new Rig({ source: "broker", maxAttempts: 21, view: "counts", pools: { a: { startupMs: SECOND } } });
  rig.publish("a", 5, 5 * SECOND);
  rig.publishPoison("a", 2);
  await rig.untilDone();
  rig.publish("a", 500, 20 * SECOND);
  await rig.run(30 * SECOND);
  rig.pool("a").badRelease = "fails";
  rig.edit("a", "bad");
  await rig.until(() => rig.status("a").limit === "roll-halted", MINUTE);
});

test("a new worker that is still starting is not blamed for what the old ones fail", async () => {
  const rig = await working({ maxAttempts: 3 });
  release(rig, "slow-start", undefined, { startupMs: 40 * SECOND });
  await rig.until(() => countOf(rig, "slow-start") === 1);
  for (const job of rig.workers("a")) if (job.revision === "v0") job.badRelease = "fails";
  await rig.until(() => countOf(rig, "slow-start") === 8, 15 * MINUTE);
  expect(rig.events("warning")).toEqual([]);
});

test("a roll of a paused pool waits, and is not said to fail", async () => {
  const rig = await filled();
  await rig.control({ type: "pause", pool: "a" });
  await rig.control({ type: "roll", pool: "a" });
  await rig.run(MINUTE);
  expect(rig.status("a").roll).toEqual({ outdated: 4, halted: false, cause: "the pool is paused" });
});

test("a pool without workers starts a new release at full size", async () => {
  const rig = new Rig({ pools: { a: {} } });
  await rig.run(MINUTE);
  rig.edit("a", "v1");
  rig.publish("a", 99, MINUTE);
  await rig.run(INTERVAL);
  expect(rig.count("a")).toBe(4);
});

describe("where only the whole pool's failures show", () => {
  const broker = { source: "broker", maxAttempts: 21, view: "counts" } as const;

  test("a release that mends a pool which has just begun to fail is not rejected", async () => {
    const rig = await working(broker);
    for (const job of rig.workers("a")) job.badRelease = "fails";
    await rig.run(15 * SECOND);
    release(rig, "mended");
    await rig.until(() => countOf(rig, "mended") === 8, 6 * MINUTE);
    expect(rig.events("warning")).toEqual([]);
  });

  test.each([
    [false, 2],
    [true, 4],
  ])("with no old worker to compare, a crash (%s) earns a failing release one more trial", async (crashes, starts) => {
    const rig = await working(broker, 1);
    release(rig, "bad", "fails");
    await rig.until(() => rig.workers("a").some((job) => job.revision === "bad" && job.tasksTaken > 0));
    if (crashes) rig.world.crash(rig.workers("a")[0]);
    await rig.run(HOUR);
    expect([rig.sent("start").length, rig.status("a").limit]).toEqual([starts, "roll-halted"]);
  });

  test("a rejected release is tried once more, alone, if the old workers go before they have cleared it up", async () => {
    const rig = await working(broker);
    release(rig, "bad", "fails");
    await rig.until(() => rig.status("a").roll?.halted);
    for (const job of rig.workers("a")) rig.world.preempt(job);
    await rig.run(HOUR);
    expect([rig.sent("start").length, rig.status("a").limit]).toEqual([10, "roll-halted"]);
  });
});

describe("where the whole pool's failures show, and few attempts came before a release", () => {
  /** Every `nth` attempt fails whatever the release, and all of the release "bad" do, but only at their task's end. */
  async function releaseAfter(attempts: number, revision: string, workers: number, nth: number) {
    const pools = { a: { min: workers, max: workers, startupMs: SECOND } };
    const rig = new Rig({ nodes: [32], source: "broker", maxAttempts: 1, view: "counts", pools });
    const { tasks } = rig.world;
    const succeed = tasks.report.bind(tasks);
    let ended = 0;
    tasks.report = (work, nowMs) => {
      const isBad = rig.workers("a").some((job) => job.revision === "bad" && job.work.includes(work));
      return ++ended % nth === 0 || isBad ? tasks.reportFailure(work, nowMs) : succeed(work, nowMs);
    };
    rig.publish("a", attempts, 5 * SECOND);
    await rig.run(3 * MINUTE);
    rig.edit("a", revision);
    rig.publish("a", 200 * workers, 5 * SECOND);
    await rig.run(15 * MINUTE);
    return rig;
  }

  test.each([
    [0, 8, NEVER],
    [20, 8, 10],
    [20, 20, NEVER],
    [20, 20, 10],
  ])("a bad one is rejected once the roll widens: %d attempts, %d workers", async (attempts, workers, nth) => {
    const rig = await releaseAfter(attempts, "bad", workers, nth);
    expect([countOf(rig, "bad"), rig.status("a").roll]).toMatchObject([
      0,
      { halted: true, cause: expect.stringContaining("failed once the roll had gone past its first worker") },
    ]);
    expect(countOf(rig, "v0")).toBeGreaterThanOrEqual(workers / 2);
  });

  test.each([3, 4])("a sound one goes through, though one attempt in %d fails anyway", async (nth) => {
    const rig = await releaseAfter(0, "v1", 20, nth);
    expect([countOf(rig, "v1"), rig.status("a").roll]).toEqual([20, undefined]);
  });
});

test("a worker that waits for its replacement is not forgotten behind a closed gate", async () => {
  const rig = new Rig({ pools: { a: { min: 1 } }, settings: { growEarly: false } });
  await rig.run(2 * MINUTE);
  rig.edit("a", "v1");
  await rig.run(10 * MINUTE);
  expect([rig.sent("start").length, countOf(rig, "v0"), countOf(rig, "v1")]).toEqual([2, 0, 1]);
});
