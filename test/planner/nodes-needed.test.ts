import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { nodesNeeded } from "../../src/planner/capacity/nodes-needed.js";
import { plan } from "../../src/planner/planner.js";
import { carriedOut, nodes, planFor, pool, workers } from "./support.js";

const FIVE_MINUTES = 300_000;

/** Once the plan for this snapshot has been carried out. */
function needs(form: object) {
  const planned = planFor(form);
  const snapshot = carriedOut(planned.snapshot, planned);
  return nodesNeeded(snapshot, plan(snapshot).outcomes, FIVE_MINUTES);
}

describe("the nodes needed", () => {
  it("clear a backlog within the time given, not give each task a worker", () => {
    // 600 tasks of 20 s in five minutes are 40 workers, eight to a node.
    const form = { nodes: nodes(2), pools: [pool("ct", { ready: 600 })] };
    expect(needs(form)).toEqual([{ name: "16cpu-64gb", nodes: 2, needed: 5, canSwitchOff: [] }]);
    expect(needs({ ...form, pools: [pool("ct", { ready: 600, max: 17 })] })[0].needed).toBe(3);
    expect(needs({ ...form, pools: [pool("ct", { ready: 600, paused: true })] })[0].needed).toBe(0);
    expect(needs({ ...form, pools: [pool("ct", { ready: 15_000_000 })] })[0].needed).toBe(125_000);
  });

  it("keep the nodes for the last peak of a pool whose queue cannot be read, and add none for it", () => {
    const unknown = (peak) => needs({ nodes: nodes(3), pools: [pool("ct", { ready: null, inFlight: null, peak })] })[0];
    expect(unknown(0)).toMatchObject({ needed: 0, canSwitchOff: ["n1", "n2", "n3"] });
    expect(unknown(240)).toMatchObject({ needed: 2, canSwitchOff: ["n3"] });
    expect(unknown(6000)).toMatchObject({ needed: 3, canSwitchOff: [] });
  });

  it("pair cpu-heavy workers with memory-heavy ones", () => {
    const pools = [pool("a", { cpu: 6, memory: "4GB", min: 20 }), pool("b", { cpu: 2, memory: "28GB", min: 20 })];
    expect(needs({ nodes: nodes(1), pools })[0].needed).toBe(10);
  });

  it("grow the group that a pool's labels or GPUs ask for, and none for a worker that fits nowhere", () => {
    const cluster = [
      { id: "a", group: "gpu", cpu: 16, memory: "64GB", gpu: 1 },
      { id: "b", group: "ssd", cpu: 8, memory: "64GB", labels: { disk: "ssd" } },
      { id: "c", group: "std", cpu: 16, memory: "64GB" },
    ];
    const pools = [
      pool("train", { gpu: 1, min: 3 }),
      pool("index", { nodes: { disk: "ssd" }, min: 8 }),
      pool("huge", { cpu: 64, ready: 5 }),
    ];
    expect(needs({ nodes: cluster, pools }).map(({ name, needed }) => [name, needed])).toEqual([
      ["gpu", 3],
      ["ssd", 2],
      ["std", 0],
    ]);
  });

  it("add no GPU node for workers that use no GPU and fit elsewhere", () => {
    const cluster = [
      { id: "a", group: "gpu", cpu: 4, memory: "8GB", gpu: 1 },
      { id: "b", group: "std", cpu: 16, memory: "32GB" },
    ];
    const needed = (min) => needs({ nodes: cluster, pools: [pool("ct", { min })] }).map((group) => group.needed);
    expect([needed(18), needed(20)]).toEqual([
      [1, 2],
      [1, 3],
    ]);
  });

  it("are fewer than those in use when workers are spread, but only empty ones can be switched off", () => {
    const form = {
      nodes: nodes(4),
      pools: [pool("ct", { min: 3 })],
      workers: workers("ct", ["n1", "n2", "n3"], 1, "idle"),
    };
    expect(needs(form)).toMatchObject([{ nodes: 4, needed: 1, canSwitchOff: ["n4"] }]);
    expect(needs({ ...form, pools: [pool("ct", { min: 3, maxPerNode: 1 })] })[0].needed).toBe(3);
  });

  it("include a node with other jobs, but not one with only what every node has", () => {
    const overhead = { cpu: 1, memory: "1GB" };
    const [n1, n2, n3] = nodes(3, { foreign: overhead, overhead });
    const cluster = [{ ...n1, foreign: { cpu: 3, memory: "2GB" } }, n2, { ...n3, draining: true }];
    expect(needs({ nodes: cluster, pools: [] })).toMatchObject([{ nodes: 2, needed: 1, canSwitchOff: ["n2"] }]);
    expect(needs({ nodes: [{ ...n2, hasOtherJobs: true }], pools: [] })).toMatchObject([
      { needed: 1, canSwitchOff: [] },
    ]);
  });

  it("offer no node whose worker is still finishing a task", () => {
    const { snapshot, outcomes } = planFor({
      nodes: nodes(1),
      pools: [pool("ct")],
      workers: workers("ct", ["n1"], 1, "draining"),
    });
    expect(nodesNeeded(snapshot, outcomes, FIVE_MINUTES)).toMatchObject([{ needed: 0, canSwitchOff: [] }]);
  });

  it("are never fewer than the workers' resources fill, nor far more", () => {
    const shape = fc.record({
      cpu: fc.integer({ min: 1, max: 8 }),
      gb: fc.integer({ min: 1, max: 32 }),
      min: fc.nat(40),
    });
    const property = fc.property(
      fc.array(shape, { minLength: 1, maxLength: 5 }),
      fc.integer({ min: 1, max: 12 }),
      (shapes, count) => {
        const pools = shapes.map(({ cpu, gb, min }, index) => pool(`p${index}`, { cpu, memory: `${gb}GB`, min }));
        const [{ needed, canSwitchOff }] = needs({ nodes: nodes(count), pools });
        const total = (key: "cpu" | "gb") => shapes.reduce((sum, one) => sum + one.min * one[key], 0);
        expect(needed).toBeGreaterThanOrEqual(Math.max(total("cpu") / 16, total("gb") / 64));
        expect(needed).toBeLessThanOrEqual(2 * (total("cpu") / 16 + total("gb") / 64) + 1);
        expect(canSwitchOff.length).toBeLessThanOrEqual(Math.max(0, count - needed));
      },
    );
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
