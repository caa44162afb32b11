import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Readings } from "../../simulator/faults/readings.js";
import { cores, filled, HOUR, INTERVAL, MINUTE, NEVER, present, Rig, SECOND } from "./rig.js";

const stopAll = (rig: Rig) =>
  rig.control({ type: "pin", pool: "a", workers: 0, untilMs: rig.world.wallMs + 99 * HOUR });

/** The next iteration reads the clock, and then stands still. */
function freezeBeforeNextReads(rig: Rig, forMs: number) {
  const { pools } = Readings.prototype;
  const read = vi.spyOn(Readings.prototype, "pools").mockImplementationOnce(function (this: Readings) {
    rig.daemon.freeze(forMs);
    return pools.call(this);
  });
  onTestFinished(() => read.mockRestore());
}

describe("making room", () => {
  test.each(["signal", "recorded", "fetch"] as const)("smart lets tasks finish, with pills by %s", async (pills) => {
    const rig = await filled({ pills, pools: { big: { shape: cores(3) } } }, MINUTE);
    rig.publish("big", 1, MINUTE);
    await rig.run(INTERVAL);
    expect(rig.status("big")).toMatchObject({ workers: { waiting: 1 }, limit: "draining-room" });
    expect(rig.count("big")).toBe(0);

    await rig.until(() => rig.count("big") === 1, MINUTE);
    expect(rig.workers("big")[0]?.phase).not.toBe("waiting");
    expect(rig.events("worker-pilled")).toHaveLength(3);
    expect(rig.world.tasks.finished).toBeGreaterThanOrEqual(3);
    expect(rig.sent("kill")).toEqual([]);
  });

  test("direct kills, and the tasks are handed out again", async () => {
    const rig = await filled({ settings: { supervisor: "direct" }, pools: { big: { shape: cores(3) } } });
    rig.publish("big", 1, MINUTE);
    await rig.until(() => rig.count("big") === 1, 3 * INTERVAL);
    expect(rig.events("worker-killed")).toMatchObject(Array(3).fill({ cause: "direct", lostMs: 25 * SECOND }));
    expect(rig.status("a")).toMatchObject({ ready: 499, inFlight: 1 });
    expect(rig.sent("pill")).toEqual([]);
  });

  test.each([{ interruptible: false }, { redelivers: false }])("a pool with %j is never killed for room", async (a) => {
    const rig = await filled({ settings: { supervisor: "direct" }, pools: { a, b: {} } });
    rig.publish("b", 1, MINUTE);
    expect(await rig.until(() => rig.count("b") === 1)).toBeGreaterThan(9 * MINUTE);
    expect(rig.sent("kill")).toEqual([]);
  });

  test("no more are started than the cluster accepts at once", async () => {
    const rig = await filled({
      adapt: (parts) => ({
        ...parts,
        cluster: { ...parts.cluster, read: async (pools) => ({ ...(await parts.cluster.read(pools)), startLimit: 3 }) },
      }),
    });
    expect(rig.events("worker-started").map(({ t }) => t)).toEqual([0, 0, 0, INTERVAL]);
  });
});

test.each([
  [[], true],
  [["n1"], false],
])("with the nodes named %j, the cluster is asked for more: %s", async (names, isAsked) => {
  const reports = [];
  const reportUnmet = async (unmet) => void reports.push(unmet);
  const adapt = (parts) => ({ ...parts, cluster: { ...parts.cluster, reportUnmet } });
  await filled({ adapt, settings: { nodes: { names, labels: {} } } });
  expect(reports.at(-1).length > 0).toBe(isAsked);
});

describe("writes that go wrong", () => {
  test.each(["lostReplies", "lateWrites"] as const)(
    "with %s each worker is started, and told of, once",
    async (fault) => {
      const rig = new Rig({ nodes: [8], pools: { a: { max: 3 } } });
      rig.faults[fault] = 1;
      rig.publish("a", 50, HOUR);
      await rig.run(5 * MINUTE);
      expect(rig.world.jobs.size).toBe(3);
      expect(rig.events("worker-started")).toHaveLength(3);
    },
  );

  test("a kill whose reply is lost is still told", async () => {
    const rig = await filled({ settings: { supervisor: "direct" } });
    rig.faults.lostReplies = 1;
    await stopAll(rig);
    await rig.run(MINUTE);
    expect(rig.events("worker-killed")).toHaveLength(4);
  });

  test.each(["writeErrors", "lostPills"] as const)(
    "after %s a pill is sent again, whatever the gate says",
    async (fault) => {
      const rig = await filled({ settings: { growEarly: false } }, 20 * SECOND);
      rig.faults[fault] = 1;
      await stopAll(rig);
      await rig.run(2 * INTERVAL);
      rig.faults[fault] = 0;
      await rig.until(() => rig.count("a") === 0, 2 * MINUTE);
      expect(rig.events("worker-pilled")).toHaveLength(4);
    },
  );

  test.each([
    ["recorded", 1],
    ["signal", 10],
  ] as const)("a pill by %s is sent %d times in five hours", async (pills, times) => {
    const rig = await filled({ pills, nodes: [1] }, 6 * HOUR);
    await stopAll(rig);
    await rig.run(5 * HOUR);
    expect(rig.sent("pill")).toHaveLength(times);
  });

  test("nothing is begun that cannot be stored", async () => {
    const rig = await filled({ pills: "fetch", nodes: [8], pools: { a: { max: 4 }, b: {} } });
    rig.writes.length = 0;
    rig.faults.storeErrors = 1;
    rig.edit("a", "v1");
    rig.publish("b", 2, HOUR);
    await rig.run(MINUTE);
    expect(rig.writes).toEqual([]);
    expect(rig.ids("a").filter((id) => rig.scaler.hasPill(id))).toEqual([]);
    expect(rig.warnings).toContain("the store is down");

    rig.faults.storeErrors = 0;
    await rig.run(INTERVAL);
    expect(rig.count("b")).toBe(2);
    expect(rig.ids("a").filter((id) => rig.scaler.hasPill(id))).toHaveLength(1);
  });
});

describe("the 12-hour limit", () => {
  const endless = () => filled({ nodes: [1], tickMs: 5 * SECOND }, 99 * HOUR);

  test("kills a worker that long after its pill, through a restart", async () => {
    const rig = await endless();
    await stopAll(rig);
    await rig.run(6 * HOUR);
    await rig.restart(30 * SECOND);
    await rig.until(() => rig.count("a") === 0, 7 * HOUR);
    const [killed] = rig.events("worker-killed");
    expect(killed).toMatchObject({ cause: "max-duration", reason: expect.stringContaining("12h") });
    expect(present(killed).t - present(rig.events("worker-pilled")[0]).t).toBe(12 * HOUR);
  });

  test("does not touch a worker without a pill", async () => {
    const rig = await endless();
    await rig.run(13 * HOUR);
    expect(rig.writes).toHaveLength(1);
  });

  test("is not brought on by a jump of the clock, with or without a restart", async () => {
    const rig = await endless();
    await stopAll(rig);
    await rig.run(MINUTE);
    rig.world.clockErrorMs += 13 * HOUR;
    await rig.run(MINUTE);
    rig.world.clockErrorMs += 13 * HOUR;
    await rig.restart();
    await rig.run(HOUR);
    expect(rig.sent("kill")).toEqual([]);
  });

  test("does not count the time for which the daemon was frozen before it sent the pill", async () => {
    const rig = await filled({ settings: { maxDurationMs: 10 * MINUTE } }, HOUR);
    await rig.control({ type: "pin", pool: "a", workers: 0, untilMs: rig.world.wallMs + HOUR });
    freezeBeforeNextReads(rig, 12 * SECOND);
    await rig.until(() => rig.sent("pill").length > 0);
    expect(await rig.until(() => rig.count("a") === 0)).toBeGreaterThanOrEqual(10 * MINUTE);
  });

  test("counts from the pill's delivery", async () => {
    const rig = await filled({ nodes: [1], settings: { maxDurationMs: 10 * MINUTE, forceKillAfterMs: NEVER } }, HOUR);
    rig.faults.writeErrors = 1;
    await stopAll(rig);
    await rig.run(9 * MINUTE);
    rig.faults.writeErrors = 0;
    expect(await rig.until(() => rig.count("a") === 0)).toBeGreaterThanOrEqual(10 * MINUTE);
  });
});

test("the time for which the daemon was frozen before its reads does not count as a pool's starving", async () => {
  const rig = new Rig({ nodes: [2], pools: { a: {}, b: {} } });
  rig.publish("a", 9, HOUR);
  await rig.run(3 * MINUTE);
  freezeBeforeNextReads(rig, 100 * SECOND);
  await rig.run(90 * SECOND);
  rig.publish("b", 1, SECOND);
  expect(await rig.until(() => rig.sent("kill").length > 0)).toBeGreaterThanOrEqual(2 * MINUTE);
});

describe("a worker that was pilled while unplaced", () => {
  test.each([true, false])("is not killed once it has been placed (restart: %s)", async (restarts) => {
    const rig = new Rig({ pools: { a: { max: 1, startupMs: SECOND } }, pills: "fetch" });
    rig.node("n1").refuses = true;
    rig.publish("a", 1, 10 * MINUTE);
    await rig.until(() => rig.events("worker-pilled").length > 0);
    rig.faults.writeErrors = 1;
    await rig.until(() => rig.sent("kill").length > 0);
    rig.faults.writeErrors = 0;
    // It cannot reach the daemon to fetch its pill, and takes a task.
    rig.world.pillSource = () => undefined;
    rig.node("n1").refuses = false;
    if (restarts) await rig.restart(20 * SECOND);
    await rig.untilDone(11 * MINUTE);
    expect(rig.events("worker-killed")).toEqual([]);
  });
});

describe("a worker's index", () => {
  const indexes = (rig: Rig) => rig.workers("a").map(({ index }) => index);

  test("is in its environment, and is the lowest that no other worker of its pool holds", async () => {
    const given: string[] = [];
    const rig = await filled({
      nodes: [8],
      pools: { a: { max: 3 }, b: { min: 1 } },
      adapt(parts) {
        const start: typeof parts.cluster.start = (launch) => {
          given.push(`${launch.pool.name} ${launch.env.POOLWRIGHT_WORKER_INDEX}`);
          return parts.cluster.start(launch);
        };
        return { ...parts, cluster: { ...parts.cluster, start } };
      },
    });
    rig.world.crash(rig.workers("a")[1]);
    await rig.run(2 * INTERVAL);
    expect(given.sort()).toEqual(["a 0", "a 1", "a 1", "a 2", "b 0"]);
  });

  test("stays with a worker that drains", async () => {
    const rig = await filled({ nodes: [8], pools: { a: { max: 2 } } });
    await stopAll(rig);
    await rig.run(INTERVAL);
    rig.edit("a", "v0", { max: 3 });
    await rig.control({ type: "unpin", pool: "a" });
    await rig.run(INTERVAL);
    expect(indexes(rig)).toEqual([0, 1, 2]);
  });

  test("is not given out again by a new daemon whose first reads leave its worker out", async () => {
    const rig = await filled({ nodes: [8], pools: { a: { max: 2 } } });
    await rig.run(MINUTE);
    rig.edit("a", "v0", { max: 3 });
    const read = vi.spyOn(Readings.prototype, "cluster");
    onTestFinished(() => read.mockRestore());
    read.mockReturnValueOnce({ nodes: [rig.node("n1").spec], workers: [] });
    await rig.restart();
    expect(indexes(rig)).toEqual([0, 1, 2]);
  });
});
