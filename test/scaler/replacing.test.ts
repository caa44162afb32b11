import { expect, test } from "vitest";
import { HOUR, MINUTE, present, Rig, SECOND } from "./rig.js";

/** A pool with a min of 1 on a cluster that a flood fills. */
async function besideAFlood() {
  const rig = new Rig({ nodes: [2, 2], pools: { api: { min: 1, startupMs: 20 * SECOND }, flood: {} } });
  rig.publish("flood", 2000, 10 * SECOND);
  await rig.run(2 * MINUTE);
  return rig;
}

const takingTasks = (rig: Rig) => {
  const { idle, busy, running } = rig.status("api").workers;
  return idle + busy + running;
};

test.each([
  [
    "its node is drained",
    (rig: Rig) => {
      const node = rig.node(present(rig.scaler.snapshot()?.workers.find(({ pool }) => pool === "api")).node);
      node.spec = { ...node.spec, eligible: false, draining: true };
    },
  ],
  ["it is rolled", (rig: Rig) => rig.edit("api", "v2")],
])("a pool with a min is never without a worker when %s", async (_, begin) => {
  const rig = await besideAFlood();
  const [old] = rig.ids("api");
  begin(rig);
  await rig.until(() => {
    expect(takingTasks(rig)).toBeGreaterThan(0);
    return !rig.ids("api").includes(old);
  }, 3 * MINUTE);
  await rig.run(3 * MINUTE);
  expect(rig.count("api")).toBe(1);
  expect(rig.writes.filter((write) => write.startsWith("start api"))).toHaveLength(2);
});

test("a roll keeps to maxPerNode, draining workers included", async () => {
  const rig = new Rig({ nodes: [4, 4], pools: { a: { maxPerNode: 1 } } });
  rig.publish("a", 200, MINUTE);
  await rig.run(MINUTE);
  const old = rig.ids("a");
  rig.edit("a", "v2");
  await rig.until(() => {
    const nodes = rig.workers("a").map(({ node }) => node);
    expect(new Set(nodes).size).toBe(nodes.length);
    return nodes.length === 2 && !rig.ids("a").some((id) => old.includes(id));
  });
});

test("time left includes the wait for draining room", async () => {
  const rig = new Rig({
    nodes: [2],
    pools: { slow: { taskTimeMs: HOUR }, quick: {} },
    settings: { forceKillAfterMs: HOUR },
  });
  rig.publish("slow", 10, HOUR);
  await rig.run(MINUTE);
  rig.publish("quick", 1, SECOND);
  await rig.run(30 * SECOND);
  expect(rig.status("quick").limit).toBe("draining-room");
  expect(rig.status("quick").timeLeftMs).toBeGreaterThan(50 * MINUTE);
});
