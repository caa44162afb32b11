import { describe, expect, it } from "vitest";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { SMALL, scenarioOf, simulate } from "./scenarios.js";

const pills = (events, from: number, until: number) =>
  events.filter(({ type, t }) => type === "worker-pilled" && t >= from && t < until).length;
const flood = { pool: "a", tasks: 3000, duration: "10s", cv: 0.5 };
const withJob = (job: object, settings = {}) =>
  simulate(
    scenarioOf({
      load: [flood],
      events: [{ at: "2m", otherJob: { name: "api", cpu: 4, memory: "8GB", ...job } }],
      settings,
    }),
  );

describe("wait targets", () => {
  it.each([
    ["embedded", 0.01],
    ["rabbitmq", 0.03],
  ])("are met beside a flood in the %s view, with no kill and no room held afterwards", async (view, late) => {
    const { figures, liveAt } = await simulate(loadScenario("wait-target", { view }));
    expect(figures.pools.notify.late).toBeLessThanOrEqual(late);
    expect(figures.pools.export.late).toBeLessThanOrEqual(late);
    expect(figures.pools.ocr.late).toBeUndefined();
    expect(figures.tasksKilled).toBe(0);
    expect(liveAt(50 * 60, "notify")).toBeLessThanOrEqual(17);
    expect(liveAt(50 * 60, "export")).toBe(0);
    expect(liveAt(106 * 60, "notify")).toBe(0);
  });

  it("keep a worker warm for tasks that come minutes apart", async () => {
    const { figures } = await simulate(
      scenarioOf({
        pools: { a: { cpu: 2, memory: "4GB" }, b: { cpu: 2, memory: "4GB", startup: "20s", maxWait: "5s" } },
        load: [
          flood,
          ...Array.from({ length: 20 }, (_, k) => ({ pool: "b", at: `${2 * k + 1}m`, tasks: 1, duration: "2s" })),
        ],
      }),
    );
    expect(figures.pools.b.late).toBe(1 / 20);
  });

  it("keep workers warm for bursts that recur, but not after a single batch", async () => {
    const warmAfter = async (minutes: number[]) => {
      const { liveAt } = await simulate(
        scenarioOf({
          pools: { a: { cpu: 2, memory: "4GB" }, b: { cpu: 2, memory: "4GB", startup: "20s", maxWait: "10s" } },
          load: [
            flood,
            { pool: "b", from: "0s", until: "30m", rate: 0.1, duration: "2s" },
            ...minutes.map((at) => ({ pool: "b", at: `${at}m`, tasks: 30, duration: "2s" })),
          ],
        }),
      );
      return liveAt(20 * 60, "b");
    };
    expect(await warmAfter([10])).toBeLessThanOrEqual(2);
    expect(await warmAfter([5, 10])).toBeGreaterThanOrEqual(4);
  });
});

describe("teams", () => {
  it("get their share back within scale-after, and lend it while they have no work", async () => {
    const { figures, liveAt } = await simulate(loadScenario("teams"));
    expect(liveAt(590, "crawl")).toBe(12);
    expect(liveAt(660, "crawl")).toBe(6);
    expect(liveAt(720, "index")).toBe(6);
    expect(liveAt(1400, "crawl")).toBe(12);
    expect(figures.tasksKilled).toBe(0);
  });

  it("never exceed their max, draining workers included", async () => {
    const member = { cpu: 2, memory: "4GB", team: "t" };
    const { events } = await simulate(
      scenarioOf({
        pools: { a: member, b: member },
        load: [
          { pool: "a", tasks: 100, duration: "1m", cv: 0.5 },
          { pool: "b", at: "5m", tasks: 100, duration: "1m", cv: 0.5 },
        ],
        settings: { "teams.t.max": "50%" },
      }),
    );
    let held = 0;
    const counts = events.map(
      ({ type }) => (held += Number(type === "worker-placed") - Number(type === "worker-exited")),
    );
    expect(Math.max(...counts)).toBe(4);
    expect(events.find((event) => event.type === "worker-placed" && event.pool === "b").t).toBeLessThan(420);
  });

  it("that no pool names are noted", () => {
    expect(scenarioOf({ settings: { "teams.serch.share": "10%" } }).notes).toEqual([
      expect.stringContaining("no pool has team: serch"),
    ]);
  });
});

describe("other owners' jobs", () => {
  it.each([
    [{ priority: 50 }, "services", true],
    [{ priority: 49 }, "all", false],
    [{ priority: 50, type: "batch" }, "services", false],
    [{ priority: 51, type: "batch" }, "services", true],
    [{ priority: 50, type: "batch" }, "all", true],
    [{ priority: 90 }, "none", false],
  ])("%o under yield-to=%s gets room: %s", async (job, rule, getsRoom) => {
    const { figures, events } = await withJob(job, { "cluster.yield-to": rule });
    expect(figures.otherJobs.api.longestWait < 30).toBe(getsRoom);
    expect(pills(events, 120, 3000)).toBe(getsRoom ? 2 : 0);
    expect(figures.tasksKilled).toBe(0);
  });

  it("get none from a pool whose own priority is higher", async () => {
    const events = [{ at: "2m", otherJob: { name: "api", cpu: 4, memory: "8GB", priority: 60 } }];
    const pools = { a: { ...SMALL.pools.a, priority: 70 } };
    const { figures } = await simulate(scenarioOf({ pools, events, load: [{ ...flood, tasks: 500 }] }));
    expect(figures.otherJobs.api.longestWait).toBeGreaterThan(400);
  });

  it("in a crash loop get room ever more rarely", async () => {
    const { events } = await withJob({ runsFor: "10s", returnsAfter: "20s" });
    expect(pills(events, 120, 1200)).toBeLessThanOrEqual(8);
    expect(pills(events, 1200, 3600)).toBeLessThanOrEqual(4);
  });
});
