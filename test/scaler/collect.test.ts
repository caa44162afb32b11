import { describe, expect, test } from "vitest";
import { plan } from "../../src/planner/planner.js";
import { describeFailures } from "../../src/server/phrases.js";
import { filled, HOUR, INTERVAL, MINUTE, present, Rig, SECOND } from "./rig.js";

const withFigures = (figures: object) => (parts) => {
  const read = async (...asked) =>
    new Map([...(await parts.queues.read(...asked))].map(([name, one]) => [name, { ...one, ...figures }]));
  return { ...parts, queues: { ...parts.queues, read } };
};

describe("collecting", () => {
  test("a lone pool takes the cluster in one iteration", async () => {
    const rig = new Rig({ nodes: [4, 4], pools: { a: {} } });
    rig.publish("a", 100, MINUTE);
    await rig.run(SECOND);
    expect(rig.count("a")).toBe(8);
    expect(rig.events("worker-started").map(({ reason }) => reason)).not.toContain("");
  });

  test("without the cluster nothing is done, and that is told once", async () => {
    const rig = new Rig({ pools: { a: {} } });
    rig.faults.clusterErrors = 1;
    rig.publish("a", 9, MINUTE);
    await rig.run(MINUTE);
    expect(rig.writes).toEqual([]);
    expect(rig.scaler.snapshot()).toBeUndefined();
    expect(rig.events("warning")).toMatchObject([{ message: expect.stringContaining("cluster cannot be read") }]);

    rig.faults.clusterErrors = 0;
    await rig.run(INTERVAL);
    expect(rig.count("a")).toBe(4);
    expect(rig.events("warning-cleared")).toHaveLength(1);
  });

  test.each(["clusterErrors", "storeErrors"] as const)("%s do not clear a trouble that lasts", async (fault) => {
    const rig = await filled({ pools: { b: {} } }, 10 * SECOND);
    rig.pool("b").invalid = true;
    await rig.run(INTERVAL);
    rig.faults[fault] = 1;
    await rig.run(3 * MINUTE);
    expect(rig.warnings).toContain("cannot be read, so nothing is done");
    rig.faults[fault] = 0;
    await rig.run(MINUTE);
    const aboutB = rig.log.filter((event) => "message" in event && event.message.includes("Pool b is excluded"));
    expect(aboutB).toMatchObject([{ type: "warning" }]);
    expect(rig.warnings).not.toContain("nothing is done");
  });

  test("a state that cannot be stored is still warned of while the cluster cannot be read", async () => {
    const refuseWrites = ({ store, ...parts }) => ({
      ...parts,
      store: { read: () => store.read(), write: () => Promise.reject(new Error("the disk is full")) },
    });
    const rig = await filled({ adapt: refuseWrites });
    rig.faults.clusterErrors = 1;
    await rig.run(MINUTE);
    expect(rig.warnings).toContain("The state cannot be stored, so nothing new is begun: the disk is full");
  });

  test.each(["queueErrors", "nonsenseFigures", "poolsUnreadable"] as const)(
    "%s hold a pool as it is",
    async (fault) => {
      const rig = new Rig({ pools: { a: {} } });
      rig.publish("a", 3, 20 * SECOND);
      await rig.run(10 * SECOND);
      rig.faults[fault] = 1;
      await rig.run(10 * MINUTE);
      expect(rig.count("a")).toBe(3);
      expect(rig.status("a")).toMatchObject({ ready: null, inFlight: null });
      expect(rig.stored.pools[0].estimates).not.toMatchObject({ busyMs: null });

      rig.faults[fault] = 0;
      await rig.until(() => rig.count("a") === 0, 3 * MINUTE);
    },
  );

  test("a worker that one or two reads leave out keeps its place and its task", async () => {
    const rig = await filled({ nodes: [8], pools: { a: { max: 3 } } });
    rig.faults.partialReads = 1;
    await rig.run(5 * MINUTE);
    expect(rig.sent("start")).toHaveLength(3);
    expect(rig.events("worker-ended")).toEqual([]);
  });

  test("a job that someone else deletes is replaced", async () => {
    const rig = await filled();
    const job = present(rig.workers("a")[0]);
    rig.world.kill(job);
    rig.world.jobs.delete(job.id);
    await rig.until(() => rig.count("a") === 4, MINUTE);
    expect(rig.events("worker-ended")).toMatchObject([{ worker: job.id, ending: "lost" }]);
  });

  test("task time and start-up are learned", async () => {
    const rig = await filled({ pools: { a: { startupMs: 20 * SECOND, taskTimeMs: SECOND } } }, 40 * SECOND);
    await rig.run(20 * MINUTE);
    expect(rig.status("a").taskTimeMs / (40 * SECOND)).toBeCloseTo(1, 0);
    expect(Math.abs(rig.status("a").startupMs - 20 * SECOND)).toBeLessThanOrEqual(INTERVAL);
  });

  test("a start-up that is shorter than the source's lag is not learned as none", async () => {
    const adapt = withFigures({ lagMs: 30 * SECOND });
    const rig = await filled({ adapt, pools: { a: { startupMs: 8 * SECOND } } }, 40 * SECOND);
    await rig.run(MINUTE);
    expect(rig.status("a").startupMs).toBeGreaterThan(SECOND);
    expect(rig.status("a").startupMs).toBeLessThan(8 * SECOND);
  });

  test("the time for which a warm worker waits unseen for its first task is not learned as start-up", async () => {
    const rig = new Rig({ source: "broker", pools: { a: { min: 1 } } });
    await rig.run(HOUR);
    rig.publish("a", 1, 20 * SECOND);
    await rig.run(MINUTE);
    expect(rig.status("a").startupMs).toBe(5 * SECOND);
    rig.publish("a", 20, 20 * SECOND);
    await rig.run(2 * INTERVAL);
    expect(rig.count("a")).toBe(4);
  });

  test("a warm worker's start-up is learned where the source sees it connect", async () => {
    const rig = new Rig({
      adapt: withFigures({ listsAllWorkers: true }),
      pools: { a: { min: 1, startupMs: 22 * SECOND } },
    });
    await rig.run(MINUTE);
    expect(rig.status("a").startupMs).toBe(25 * SECOND - INTERVAL / 2);
  });

  test("the time for which a cap keeps tasks from a worker is not learned as start-up", async () => {
    const rig = await filled({ view: "counts", pools: { a: { min: 2, max: 2, cap: 1 } } }, 20 * SECOND);
    await rig.run(HOUR);
    rig.edit("a", rig.pool("a").spec.launchRevision, { cap: undefined });
    await rig.run(MINUTE);
    expect(rig.status("a").inFlight).toBe(2);
    expect(rig.status("a").startupMs).toBeLessThan(10 * SECOND);
  });

  test("workers that a declared cap keeps idle teach no limit that outlasts it", async () => {
    const rig = await filled({ pools: { a: {} } }, 20 * MINUTE);
    rig.edit("a", rig.pool("a").spec.launchRevision, { cap: 1, min: 2 });
    await rig.run(HOUR);
    expect(rig.count("a")).toBe(2);
    rig.edit("a", rig.pool("a").spec.launchRevision, { cap: undefined });
    await rig.run(MINUTE + INTERVAL);
    expect(rig.count("a")).toBe(4);
  });

  test("failures that a source cannot count now are said to be unknown, and not to be hidden", async () => {
    const rig = await filled({ adapt: withFigures({ failures: undefined, failuresAreUnknown: true }) });
    expect(describeFailures(rig.status("a"))).toBe("unknown");
  });

  test("every plan can be made again from its snapshot", async () => {
    const rig = await filled({ pools: { b: {} } }, 20 * SECOND);
    rig.publish("b", 300, 20 * SECOND);
    await rig.run(5 * MINUTE);
    expect(rig.events("planned").length).toBeGreaterThan(5);
    for (const event of rig.events("planned")) expect(plan(event.snapshot)).toEqual(event.plan);
  });
});

describe.each(["counts", "no-counters", "ready-only"] as const)("a queue that tells only %s", (view) => {
  test.each(["smart", "direct"] as const)("is shared, worked off and left empty under %s", async (supervisor) => {
    const rig = new Rig({ view, settings: { supervisor }, pools: { a: {}, b: {} } });
    rig.publish("a", 60, 20 * SECOND);
    await rig.run(30 * SECOND);
    expect(rig.count("a")).toBe(4);
    rig.publish("b", 20, 20 * SECOND);
    await rig.until(() => rig.count("b") > 0, MINUTE);
    await rig.untilDone();
    await rig.until(() => rig.world.jobs.size === 0, 10 * MINUTE);
  });

  test("does not have a long last task killed over and over", async () => {
    const rig = new Rig({ view, settings: { supervisor: "direct" }, pools: { a: {} } });
    rig.publish("a", 1, 30 * MINUTE);
    expect(await rig.untilDone(HOUR)).toBeLessThan(31 * MINUTE);
  });
});

test("guessed running tasks do not keep a pool alive for ever", async () => {
  const rig = new Rig({ view: "ready-only", pools: { a: { concurrency: 3 } } });
  rig.publish("a", 1, MINUTE);
  await rig.run(10 * MINUTE);
  expect(rig.count("a")).toBe(0);
});
