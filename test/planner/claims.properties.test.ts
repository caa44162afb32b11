import fc from "fast-check";
import { expect, test } from "vitest";
import { plan } from "../../src/planner/planner.js";
import { carriedOut, nodes, planFor, pool } from "./support.js";

const SLOTS_PER_NODE = 4;
const TEAMS = ["red", "blue"];
const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const total = (counts: number[]) => counts.reduce((a, b) => a + b, 0);

/** All workers and jobs are of one size, so the right outcome can be counted. Tasks are long: a target wants a worker each. */
const situations = fc
  .record({
    nodeCount: fc.integer({ min: 2, max: 40 }),
    pools: fc.array(
      fc.record({
        ready: fc.constantFrom(0, 1, 3, 20, 5000),
        min: fc.constantFrom(0, 0, 0, 2, 9),
        maxWait: sometimes(fc.constant("2m")),
        team: sometimes(fc.constantFrom(...TEAMS)),
        weight: fc.constantFrom(1, 1, 3),
      }),
      { minLength: 1, maxLength: 6 },
    ),
    shares: fc.tuple(fc.constantFrom(0, 25, 50), fc.constantFrom(0, 25, 50)),
    redMax: fc.constantFrom(100, 100, 75, 50),
    blocked: fc.nat(3),
    owners: fc.array(fc.nat(6), { maxLength: 160, size: "max" }),
  })
  .filter(({ nodeCount, pools, redMax }) => (nodeCount * SLOTS_PER_NODE * redMax) / 100 >= pools.length)
  .map(({ nodeCount, pools, shares, redMax, blocked, owners }) => {
    const slots = nodeCount * SLOTS_PER_NODE;
    const workers = owners.slice(0, slots).flatMap((owner, slot) => {
      const node = `n${1 + Math.floor(slot / SLOTS_PER_NODE)}`;
      return pools[owner] ? { id: `w${slot}`, pool: `p${owner}`, node, state: "running" } : [];
    });
    const form = {
      nodes: nodes(nodeCount, { cpu: 2 * SLOTS_PER_NODE }),
      pools: pools.map((fields, index) => pool(`p${index}`, { taskTime: "1h", ...fields })),
      workers,
      blocked: [{ name: "job", cpu: 2, memory: "4GB", count: blocked }],
      settings: {
        "teams.red.share": `${shares[0]}%`,
        "teams.blue.share": `${shares[1]}%`,
        "teams.red.max": `${redMax}%`,
      },
    };
    return {
      form,
      slots,
      blocked,
      redMax: Math.floor((slots * redMax) / 100),
      shares: shares.map((one) => (slots * one) / 100),
    };
  });

test("room goes in the order of claims, within the teams' max, and the plan is then settled", () => {
  const property = fc.property(situations, ({ form, slots, blocked, shares, redMax }) => {
    const result = planFor(form);
    const pools = form.pools.map((one) => ({ ...one, count: result.targets[one.name] }));
    const members = (team: string) => pools.filter((one) => one.team === team);
    const sizeOf = (team: string) => total(members(team).map(({ count }) => count));
    const jobRoom = result.blocked[0].instances;
    const free = slots - jobRoom - total(pools.map(({ count }) => count));
    expect(free).toBeGreaterThanOrEqual(0);
    expect(sizeOf("red")).toBeLessThanOrEqual(redMax);
    expect(result.killed).toEqual([]);
    for (const { ready, count } of pools) if (ready > 0) expect(count).toBeGreaterThan(0);

    // What is held beyond each claim, and so could have gone to a stronger one that is not met.
    const aboveMin = (one) => Math.max(0, one.count - Math.max(one.min, Math.min(1, one.ready)));
    const beyondMin = free + total(pools.map(aboveMin));
    const beyondShares = (except?: string) =>
      total(pools.filter(({ team }) => !team).map(aboveMin)) +
      total(
        TEAMS.map((team, index) =>
          team === except ? 0 : Math.min(total(members(team).map(aboveMin)), Math.max(0, sizeOf(team) - shares[index])),
        ),
      );
    const isCapped = ({ team }) => team === "red" && sizeOf("red") === redMax;

    if (pools.some((one) => one.count < one.min && !isCapped(one))) expect(beyondMin + jobRoom).toBe(0);
    if (jobRoom < blocked) expect(beyondMin).toBe(0);
    for (const [index, team] of TEAMS.entries()) {
      const couldUse = total(members(team).map(({ ready, min }) => Math.max(ready, min)));
      if (sizeOf(team) < Math.min(shares[index], couldUse)) expect(free + beyondShares(team)).toBe(0);
    }
    if (pools.some((one) => one.maxWait && one.count < one.ready && one.team !== "red")) {
      expect(free + total(pools.filter(({ team, maxWait }) => !team && !maxWait).map(aboveMin))).toBe(0);
    }
    expect(plan(carriedOut(result.snapshot, result)).stop).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});
