import { expect, test } from "vitest";
import { snapshotForm } from "../../src/config/snapshots/form.js";
import { snapshotFromForm } from "../../src/config/snapshots/reader.js";
import { plan } from "../../src/planner/planner.js";

const SHAPE = { cpu: 1, memory: "1GB" };
const SINGLE = { workers: 1, cause: "it has a single active consumer" };

function snapshotOf(pools: object[], workers: object[] = []) {
  const form = {
    nodes: [{ id: "n1", cpu: 6, memory: "64GB" }],
    pools: pools.map((pool) => ({ ...SHAPE, ...pool })),
    workers,
  };
  return snapshotFromForm(form, "snapshot");
}

test("a capped pool leaves the room to its neighbour, and names its limit", () => {
  const { outcomes } = plan(
    snapshotOf([
      { name: "a", ready: 9000, max: 1, cap: SINGLE },
      { name: "b", ready: 10 },
    ]),
  );
  expect(outcomes).toMatchObject([
    { target: 1, limit: "cap", reason: expect.stringContaining(SINGLE.cause) },
    { target: 5 },
  ]);
});

test("workers beyond a cap go at once, idle ones first, but not below min", () => {
  const workers = ["busy", "idle", "idle"].map((state, at) => ({ id: `w${at}`, pool: "a", node: "n1", state }));
  const stopsWith = (fields: object) =>
    plan(snapshotOf([{ name: "a", ready: 99, inFlight: 1, cap: SINGLE, ...fields }], workers)).stop;
  expect(
    stopsWith({})
      .map(({ worker }) => worker)
      .sort(),
  ).toEqual(["w1", "w2"]);
  expect(stopsWith({})[0].reason).toContain(SINGLE.cause);
  expect(stopsWith({ min: 2 })).toHaveLength(1);
});

test("a wait target that a cap defeats blames the cap", () => {
  const [outcome] = plan(snapshotOf([{ name: "a", ready: 99, maxWait: "5s", oldestWait: "1m", cap: SINGLE }])).outcomes;
  expect(outcome).toMatchObject({
    target: 1,
    limit: "cap",
    reason: expect.stringMatching(/wait target.*single active/),
  });
});

test("tasks that are held and do not run get no worker, and stay among those in flight", () => {
  const snapshot = snapshotOf([{ name: "a", inFlight: 200, withheld: 199 }]);
  expect(plan(snapshot).outcomes).toMatchObject([
    { target: 1, reason: expect.stringContaining("199 that consumers hold") },
  ]);
  expect(snapshotForm(snapshot).pools).toMatchObject([{ inFlight: 200, withheld: 199 }]);
});
