import { describe, expect, it } from "vitest";
import { geometricMean } from "../../bench/figures.js";
import { KEDA_DEFAULTS, ScaledObject } from "../../simulator/peers/keda.js";
import { runScenario } from "../../simulator/run.js";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { strategiesNamed } from "../../simulator/strategies/catalog.js";
import { referenceData } from "../support/files.js";
import { BATCHES, TRACES, TWIN_STREAMS } from "./independent-figures.js";
import { SMALL, scenarioOf, simulate } from "./scenarios.js";

const batch = (pool: string, tasks: number, duration: string, at = "0s") => ({ pool, tasks, duration, at });
const run = (name: string, load: object[], fields = {}) => simulate(scenarioOf({ load, ...fields }), name);
const ROOM_FOR_80 = { nodes: [{ ...SMALL.nodes[0], count: 10 }] };

describe("keda", () => {
  it("wakes at its next poll, and doubles every 15 s up to what the cluster fits", async () => {
    const { liveAt } = await run("keda", [batch("a", 900, "1m", "1s")], ROOM_FOR_80);
    expect([29, 30, 45, 60, 75, 90, 105, 120].map((t) => liveAt(t))).toEqual([0, 4, 8, 16, 32, 64, 80, 80]);
  });

  it("holds within 10%, shrinks after 300 s, and goes to zero after the cooldown", () => {
    const object = new ScaledObject(KEDA_DEFAULTS, 1);
    expect(object.decide(0, 22, 20)).toBe(20);
    expect(object.decide(15_000, 23, 20)).toBe(23);
    expect(object.decide(300_000, 5, 23)).toBe(23);
    expect(object.decide(315_000, 5, 23)).toBe(5);
    expect(object.decide(600_000, 0, 5)).toBe(5);
    expect(object.decide(615_000, 0, 5)).toBe(1);
    expect(object.decide(630_000, 0, 1)).toBe(0);
  });

  it("leaves a second pool waiting for as long as the first has a backlog", async () => {
    const { figures } = await run("keda", [batch("a", 400, "20s"), batch("b", 1, "20s", "2m")]);
    expect(figures.pools.b.finishedAt).toBeGreaterThan(figures.pools.a.finishedAt);
  });
});

describe("keda-tuned", () => {
  it("takes the cluster at once, and packs one node before the next", async () => {
    expect((await run("keda-tuned", [batch("a", 900, "1m")], ROOM_FOR_80)).liveAt(0)).toBe(80);
    const { events } = await run("keda-tuned", [batch("a", 9, "1m")], ROOM_FOR_80);
    expect(events.flatMap((event) => ("node" in event ? [event.node] : []))).toEqual([...Array(8).fill("n-1"), "n-2"]);
  });

  it("stops the idle workers, 30 s after their tasks", async () => {
    const { events, liveAt } = await run("keda-tuned", [batch("a", 4, "20s"), batch("a", 2, "10m")]);
    expect([liveAt(54), liveAt(55)]).toEqual([6, 2]);
    expect(events.filter(({ type }) => type === "worker-exited").map(({ t }) => t)).toEqual([55, 55, 55, 55]);
  });

  it("asks for one worker for as many tasks as it runs at once", async () => {
    const pools = { a: { ...SMALL.pools.a, concurrency: 4 } };
    expect((await run("keda-tuned", [batch("a", 9, "1m")], { pools })).liveAt(0)).toBe(3);
  });
});

describe("nomad-autoscaler", () => {
  it("stops the newest workers though they are busy, and then does nothing for 60 s", async () => {
    const { events, liveAt } = await run("nomad-autoscaler", [
      batch("a", 2, "20s"),
      batch("a", 2, "10m"),
      batch("a", 6, "10m", "35s"),
    ]);
    expect(events.filter(({ type, t }) => type === "worker-pilled" && t === 30).map(({ worker }) => worker)).toEqual([
      "w4",
      "w3",
    ]);
    expect([liveAt(89), liveAt(90)]).toEqual([2, 6]);
  });
});

describe("horizon", () => {
  it("gives a lone queue the whole budget, however few its tasks, 30 processes at a time", async () => {
    const { liveAt } = await run("horizon", [batch("a", 1, "1m")], ROOM_FOR_80);
    expect([0, 3, 6].map((t) => liveAt(t))).toEqual([30, 60, 80]);
  });

  it("shares by ready tasks times their mean run time", async () => {
    const { liveAt } = await run("horizon", [batch("a", 400, "10s"), batch("b", 400, "30s")]);
    expect([liveAt(5, "a"), liveAt(5, "b")]).toEqual([4, 4]);
    expect(liveAt(300, "b")).toBeGreaterThanOrEqual(6);
  });
});

describe("drf", () => {
  it("preempts down to equal shares, and lets the victims finish their tasks", async () => {
    const { liveAt, figures } = await run("drf", [batch("a", 200, "20s"), batch("b", 200, "20s", "1m")]);
    expect([liveAt(59, "a"), liveAt(100, "a"), liveAt(100, "b")]).toEqual([8, 4, 4]);
    expect(figures.tasksKilled).toBe(0);
  });

  it("divides shares by weight", async () => {
    const pools = { ...SMALL.pools, b: { ...SMALL.pools.b, weight: 3 } };
    const { liveAt } = await run("drf", [batch("a", 200, "20s"), batch("b", 200, "20s")], { pools });
    expect([liveAt(60, "a"), liveAt(60, "b")]).toEqual([2, 6]);
  });

  it("clears one node for a large worker, and keeps the room for it", async () => {
    const fields = {
      nodes: [{ ...SMALL.nodes[0], count: 2 }],
      pools: { ...SMALL.pools, b: { cpu: 8, memory: "8GB" } },
    };
    const { events } = await run("drf", [{ ...batch("a", 300, "40s"), cv: 0.5 }, batch("b", 1, "1m", "1m")], fields);
    const placed = events.filter((event) => event.type === "worker-placed");
    const large = placed.find(({ pool }) => pool === "b");
    const victims = events.filter(({ type, t }) => type === "worker-pilled" && t <= large.t);
    expect(victims.map(({ worker }) => placed.find((event) => event.worker === worker).node)).toEqual(
      Array(4).fill(large.node),
    );
    expect(placed.indexOf(large)).toBe(16);
  });
});

describe("static", () => {
  it("splits the cluster at the start, and never moves a worker", async () => {
    const { liveAt, figures } = await run("static", [batch("a", 40, "20s", "1m")]);
    expect([liveAt(0, "a"), liveAt(0, "b"), figures.starts, figures.makespan]).toEqual([4, 4, 8, 260]);
  });

  it("seats a pool that was left without room, once another has no tasks", async () => {
    const whole = { cpu: 16, memory: "4GB", startup: "10s" };
    const { figures } = await run("static", [batch("a", 2, "20s"), batch("b", 2, "20s")], {
      pools: { a: whole, b: whole },
    });
    expect([figures.pools.a.finishedAt, figures.pools.b.finishedAt]).toEqual([50, 100]);
  });
});

describe("wms", () => {
  it("grows only in full iterations", async () => {
    const { liveAt } = await run("wms", [batch("a", 1, "10m"), batch("a", 7, "10m", "15s")]);
    expect([liveAt(55), liveAt(60)]).toEqual([1, 8]);
  });

  it("shares in proportion to the tasks", async () => {
    const { liveAt } = await run("wms", [batch("a", 300, "30s"), batch("b", 100, "30s")]);
    expect([liveAt(0, "a"), liveAt(0, "b")]).toEqual([6, 2]);
  });

  it("kills for a starved pool whatever the budget", async () => {
    const load = [batch("a", 16, "2h"), ...["10m", "30m", "50m"].map((at) => batch("b", 1, "20s", at))];
    const { figures } = await run("wms", load, { settings: { "scaling.force-kill-budget": "0%" } });
    expect(figures.tasksKilled).toBe(3);
    expect(figures.pools.b.longestStall).toBeLessThan(150);
  });
});

describe("beside a separate simulator's models", () => {
  it.for(["keda", "keda-tuned", "drf"])("ours of %s is at least as strong", async (name, context) => {
    const ratios = async (table: object, pick) => {
      const all = [];
      for (const [path, reference] of Object.entries(table)) {
        const figures = await runScenario(loadScenario(referenceData(context, path)), strategiesNamed(name)[0]);
        all.push(pick(figures, reference) / reference[name]);
      }
      return all;
    };
    const makespans = await ratios(BATCHES, ({ makespan }, { bound }) => makespan / bound);
    const waits = await ratios({ ...TWIN_STREAMS, ...TRACES }, ({ meanWait }) => meanWait);
    expect(geometricMean(makespans)).toBeLessThanOrEqual(1);
    expect(geometricMean(waits)).toBeLessThanOrEqual(1);
    expect(Math.max(...makespans)).toBeLessThan(1.05);
    expect(Math.max(...waits)).toBeLessThan(1.1);
  });
});
