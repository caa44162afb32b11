import { describe, expect, test } from "vitest";
import { plan } from "../../src/planner/planner.js";
import { unmatchedTeams } from "../../src/planner/policy/promises.js";
import { carriedOut, nodes, planFor, pool, workers } from "./support.js";

const twelve = nodes(3, { cpu: 8 });
const ALL = ["n1", "n2", "n3"];
const big = pool("big", { team: "crawl", ready: 50_000, inFlight: 12 });
const small = (fields = {}) => pool("small", { team: "search", ready: 300, ...fields });
const full = (pools: object[], settings: object, more = {}) =>
  planFor({ nodes: twelve, pools, workers: workers("big", ALL, 4), settings, ...more });
const HALF = { "teams.search.share": "50%" };

describe("rule 9: keep teams' shares", () => {
  test("a team with work takes its share back by pills, even under direct, and then the plan is settled", () => {
    const result = full([big, small()], { ...HALF, "scaling.supervisor": "direct" });
    expect(result.targets).toEqual({ big: 6, small: 6 });
    expect(result.stop.filter(({ reason }) => /share of team search/.test(reason)).map(({ how }) => how)).toEqual(
      Array(5).fill("pill"),
    );
    expect(plan(carriedOut(result.snapshot, result)).stop).toEqual([]);
  });

  test.each([
    [0, 0],
    [2, 2],
  ])("a team with %i tasks lends the rest", (ready, kept) => {
    expect(full([big, small({ ready })], HALF).targets).toEqual({ big: 12 - kept, small: kept });
  });

  test.each([
    { wants: { ready: 50_000 }, max: {}, fixed: 5, west: 1 },
    { wants: { ready: 50_000 }, max: { "teams.search.max": "50%" }, fixed: 5, west: 1 },
    { wants: { min: 4 }, max: {}, fixed: 6, west: 0 },
  ])("the part that one pool finds no room for goes to another: %j", ({ wants, max, fixed, west }) => {
    const result = planFor({
      nodes: [
        { id: "n1", cpu: 12, memory: "64GB", labels: { zone: "west" } },
        { id: "n2", cpu: 12, memory: "64GB" },
      ],
      pools: [
        big,
        pool("fixed", { min: fixed, nodes: { zone: "west" } }),
        pool("west", { team: "search", ...wants, nodes: { zone: "west" } }),
        small({ ready: 20 }),
      ],
      workers: [...workers("fixed", ["n1"], fixed), ...workers("west", ["n1"], west), ...workers("big", ["n2"], 6)],
      settings: { ...HALF, ...max },
    });
    expect(result.targets).toEqual({ big: 1, fixed, west, small: 5 });
    expect(plan(carriedOut(result.snapshot, result)).stop).toEqual([]);
  });

  test("33% of twelve workers is four", () => {
    expect(full([big, small()], { "teams.search.share": "33%" }).targets.small).toBe(4);
  });

  test("a share is measured by the resource of which the team uses the most", () => {
    expect(full([big, small({ cpu: 1, memory: "32GB" })], HALF).targets.small).toBe(3);
  });

  test("a team's pools divide its share by their backlogs, and one that fits nowhere takes none of it", () => {
    const others = [small({ name: "other", ready: 600 }), small({ name: "huge", cpu: 9, ready: 9999 })];
    expect(full([big, small(), ...others], HALF).targets).toEqual({ big: 6, small: 2, other: 4, huge: 0 });
  });

  test("a share comes before another team's wait target, and after min", () => {
    const urgent = { ...big, maxWait: "10s" };
    expect(full([urgent, small()], HALF).targets).toEqual({ big: 6, small: 6 });
    expect(full([{ ...big, min: 9 }, small()], HALF).targets).toEqual({ big: 9, small: 3 });
  });

  test("max bounds a team on an empty cluster, min and targets included", () => {
    const { targets, outcome } = planFor({
      nodes: twelve,
      pools: [{ ...big, min: 9, maxWait: "10s" }],
      settings: { "teams.crawl.max": "25%" },
    });
    expect(targets).toEqual({ big: 3 });
    expect(outcome.big).toMatchObject({ limit: "team-max", remedy: "Raise teams.crawl.max." });
  });

  test("gathering idle workers does not take a team beyond its max, even for a moment", () => {
    const startsUnder = (max: string) =>
      planFor({
        nodes: twelve,
        pools: [small({ ready: 0, min: 3 })],
        workers: workers("small", ALL, 1, "idle"),
        settings: { "teams.search.max": max, "scaling.consolidate": true },
      }).start.length;
    expect([startsUnder("25%"), startsUnder("34%"), startsUnder("100%")]).toEqual([0, 1, 2]);
  });

  test("a team's max is not spent on workers that it does not get, while its share has room for another", () => {
    const large = { cpu: 3, memory: "12GB" };
    const { targets } = planFor({
      nodes: nodes(4, { cpu: 8, memory: "20GB" }),
      pools: [{ ...big, ...large }, small({ memory: "2GB", ready: 7 }), small({ name: "slow", ...large, ready: 900 })],
      settings: { "teams.search.share": "30%", "teams.search.max": "50%" },
    });
    expect(targets.slow).toBe(1);
    expect(targets.small).toBeGreaterThanOrEqual(3);
  });

  test("a pool of a team at its max gets its workers from the team's other pools", () => {
    const { targets, stop } = planFor({
      nodes: twelve,
      pools: [big, small({ team: "crawl" })],
      workers: workers("big", ALL, 2),
      settings: { "teams.crawl.max": "50%" },
    });
    expect(targets).toEqual({ big: 5, small: 1 });
    expect(stop).toMatchObject([{ reason: "the max of team crawl leaves big 5 workers" }]);
  });

  test.each([
    ["starting", []],
    ["busy", [{ how: "pill" }]],
  ])("where a team's max has room for one worker, turns cut no task or start-up short: %s", (state, stops) => {
    const { stop } = planFor({
      nodes: twelve,
      pools: [big, small({ team: "crawl", starvedFor: "10m" })],
      workers: workers("big", ["n1"], 1, state),
      settings: { "teams.crawl.max": "10%", "scaling.supervisor": "direct" },
    });
    expect(stop).toMatchObject(stops);
  });
});

test("a team without settings is warned of once, however many pools name it", () => {
  const { snapshot } = planFor({ nodes: twelve, pools: ["a", "b", "c"].map((name) => small({ name })) });
  expect(unmatchedTeams([], snapshot.pools)).toEqual([
    "pool a and 2 more have team: search, but neither teams.search.share nor .max is set",
  ]);
});

test("nobody is killed for a pool that its team's max keeps waiting", () => {
  const killedUnder = (max: string) =>
    planFor({
      nodes: nodes(2, { cpu: 2 }),
      pools: [
        pool("mate", { team: "search", ready: 5, inFlight: 1, interruptible: false }),
        small({ starvedFor: "10m" }),
        pool("other", { ready: 5, inFlight: 1, interruptible: true }),
      ],
      workers: [...workers("mate", ["n1"], 1), ...workers("other", ["n2"], 1)],
      settings: { "teams.search.max": max },
    }).killed;
  expect([killedUnder("50%"), killedUnder("100%")]).toEqual([[], ["other-n2-busy-1"]]);
});
