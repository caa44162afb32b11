import { describe, expect, test } from "vitest";
import { plan } from "../../src/planner/planner.js";
import { carriedOut, nodes, planFor, pool, workers } from "./support.js";

const flood = pool("flood", { ready: 100_000, inFlight: 24 });
const api = { name: "api", cpu: 4, memory: "8GB" };
const besideFlood = (job: object, more = {}) =>
  planFor({
    nodes: nodes(3),
    pools: [flood],
    workers: workers("flood", ["n1", "n2", "n3"], 8),
    blocked: [job],
    ...more,
  });
const nodesOf = (ids: string[]) => ids.map((id) => id.split("-")[1]);

describe("rule 10: be a good neighbour", () => {
  test.each(["open", "grow-only", "closed"])(
    "pills just enough on a node that the job may use, at a %s gate",
    (gate) => {
      const settings = { "scaling.supervisor": "direct" };
      const { start, stop, stopped, blocked } = besideFlood({ ...api, allowedNodes: ["n2"] }, { gate, settings });
      expect(nodesOf(stopped)).toEqual(["n2", "n2"]);
      expect(stop[0]).toMatchObject({ how: "pill", reason: expect.stringContaining("gives way to api") });
      expect(start).toEqual([]);
      expect(blocked).toEqual([{ job: "api", instances: 1, free: 0 }]);
    },
  );

  test("stops one large worker rather than several small ones", () => {
    const { stopped } = planFor({
      nodes: nodes(2),
      pools: [flood, pool("large", { cpu: 8, ready: 25_000, inFlight: 2 })],
      workers: [...workers("flood", ["n1"], 8), ...workers("large", ["n2"], 2)],
      blocked: [{ ...api, cpu: 8 }],
      gate: "grow-only",
    });
    expect(stopped).toEqual([expect.stringMatching(/^large/)]);
  });

  test("stops nobody else while those workers drain, and does not refill their room", () => {
    const result = besideFlood(api);
    const leaving = new Set(result.stopped);
    const draining = result.snapshot.workers.map((one) => (leaving.has(one.id) ? { ...one, state: "draining" } : one));
    expect(plan({ ...result.snapshot, workers: draining })).toMatchObject({ start: [], stop: [] });
    const gone = result.snapshot.workers.filter(({ id }) => !leaving.has(id));
    expect(plan({ ...result.snapshot, workers: gone })).toMatchObject({ start: [], stop: [], blocked: [{ free: 1 }] });
  });

  test("makes room for every instance, apart where the job needs that", () => {
    const { stopped } = besideFlood({ ...api, count: 3, maxPerNode: 1 });
    expect(nodesOf(stopped).sort()).toEqual(["n1", "n1", "n2", "n2", "n3", "n3"]);
  });

  test.each([
    ["is larger than any node", { ...api, cpu: 17 }, flood],
    ["may use no node of ours", { ...api, allowedNodes: [] }, flood],
    ["would take a pool below its min", api, { ...flood, min: 23 }],
    ["ranks below the pool", { ...api, exceptPools: ["flood"] }, flood],
  ])("stops nobody for a job that %s", (_, job, ours) => {
    expect(besideFlood(job, { pools: [ours] })).toMatchObject({ stop: [], blocked: [{ instances: 0 }] });
  });

  describe("where a pool's only worker is on the one node that would do", () => {
    const whole = { ...api, cpu: 16, allowedNodes: ["n1"] };
    const withMail = (floodOnN2: number, job = {}) =>
      planFor({
        nodes: nodes(2),
        pools: [{ ...flood, max: floodOnN2 }, pool("mail", { min: 1 })],
        workers: [...workers("mail", ["n1"], 1, "idle"), ...workers("flood", ["n2"], floodOnN2)],
        blocked: [{ ...whole, ...job }],
      });

    test("moves that worker to free room, and the plan is then settled", () => {
      const result = withMail(7);
      expect(result).toMatchObject({ start: [{ pool: "mail", node: "n2" }], blocked: [{ instances: 1 }] });
      expect(result.stopped).toEqual(["mail-n1-idle-1"]);
      expect(plan(carriedOut(result.snapshot, result))).toMatchObject({ start: [], stop: [] });
    });

    test("leaves it where there is no free room, or where its pool ranks above the job", () => {
      for (const result of [withMail(8), withMail(7, { exceptPools: ["mail"] })])
        expect(result).toMatchObject({ start: [], stop: [], blocked: [{ instances: 0 }] });
    });
  });

  test("a first worker does not take the room that was freed for the job", () => {
    const result = planFor({
      nodes: nodes(2),
      pools: [flood, pool("mail", { ready: 1 })],
      workers: workers("flood", ["n2"], 8),
      blocked: [{ ...api, cpu: 16, allowedNodes: ["n1"] }],
    });
    expect(result).toMatchObject({ start: [{ pool: "mail", node: "n2" }], blocked: [{ instances: 1, free: 1 }] });
  });

  test("cluster.yield-to=none stops nobody", () => {
    expect(besideFlood(api, { settings: { "cluster.yield-to": "none" } }).stop).toEqual([]);
  });

  test("comes before a team's share and a wait target", () => {
    const ours = { ...flood, team: "crawl", maxWait: "10s" };
    expect(besideFlood(api, { pools: [ours], settings: { "teams.crawl.share": "100%" } }).targets.flood).toBe(22);
  });
});
