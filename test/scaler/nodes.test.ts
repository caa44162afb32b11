import { describe, expect, test } from "vitest";
import { faultNode } from "../../simulator/faults/draw.js";
import { cores, filled, HOUR, INTERVAL, MINUTE, present, Rig, SECOND } from "./rig.js";

const nodesOf = (rig: Rig) => [...new Set(rig.workers("a").map(({ node }) => node.spec.id))].sort();

describe("nodes", () => {
  const nodes = [
    { ...faultNode("n1", cores(2)), name: "alpha", labels: { disk: "ssd" } },
    { ...faultNode("n2", cores(2)), labels: { disk: "ssd" } },
    faultNode("n3", cores(2)),
  ];

  test.each([
    [{ names: ["alpha", "n3"], labels: {} }, ["n1", "n3"]],
    [{ names: [], labels: { disk: "ssd" } }, ["n1", "n2"]],
    [{ names: ["n2", "n3"], labels: { disk: "ssd" } }, ["n2"]],
  ])("cluster.nodes %j selects %j", async (selector, used) => {
    expect(nodesOf(await filled({ nodes, settings: { nodes: selector } }))).toEqual(used);
  });

  test("cluster.headroom stays free on each", async () => {
    expect((await filled({ nodes: [4, 4], settings: { headroom: cores(1) } })).count("a")).toBe(6);
  });

  test("one that joins is used at once", async () => {
    const rig = await filled();
    rig.world.addNode(faultNode("n2", cores(4)));
    await rig.run(INTERVAL);
    expect(rig.count("a")).toBe(8);
  });

  test("workers on a draining one get pills at once, even under direct, and finish their tasks", async () => {
    const rig = await filled({ nodes: [2, 2], settings: { supervisor: "direct" } });
    rig.node("n1").spec = { ...rig.node("n1").spec, eligible: false, draining: true };
    await rig.run(INTERVAL);
    expect(rig.sent("pill")).toHaveLength(2);
    await rig.until(() => rig.count("a") === 2);
    expect(nodesOf(rig)).toEqual(["n2"]);
    expect(rig.sent("kill")).toEqual([]);
  });

  test("one that is no longer selected drains", async () => {
    const rig = await filled({ nodes: [2, 2] }, MINUTE);
    rig.scaler.configure({ ...rig.world.setup.settings, nodes: { names: ["n2"], labels: {} } });
    await rig.run(2 * MINUTE);
    expect(nodesOf(rig)).toEqual(["n2"]);
  });

  test("an ineligible one stops nobody", async () => {
    const rig = await filled({ nodes: [2, 2] });
    rig.node("n1").spec = { ...rig.node("n1").spec, eligible: false };
    await rig.run(5 * MINUTE);
    expect(rig.sent("pill")).toEqual([]);
  });

  test("a lost one's tasks run elsewhere, once, and it is used again when it returns", async () => {
    const rig = new Rig({ nodes: [2, 2], pools: { a: {} } });
    rig.publish("a", 40, MINUTE);
    await rig.run(30 * SECOND);
    rig.node("n1").cutOffAtMs = rig.now;
    await rig.run(3 * MINUTE);
    expect(nodesOf(rig)).toEqual(["n2"]);
    rig.world.reconnect(rig.node("n1"));
    await rig.run(INTERVAL);
    expect(rig.count("a")).toBe(4);
    await rig.untilDone();
    expect(rig.world.tasks).toMatchObject({ finished: 40, discarded: 2 });
  });
});

describe("a waiting worker", () => {
  test("is kept while the plan would ask for it again", async () => {
    const rig = new Rig({ pools: { a: {} } });
    rig.node("n1").refuses = true;
    rig.publish("a", 2, HOUR);
    await rig.run(90 * SECOND);
    expect(rig.status("a").workers.waiting).toBe(2);
    rig.node("n1").refuses = false;
    await rig.run(30 * SECOND);
    expect(rig.status("a").workers.busy).toBe(2);
    expect(rig.writes).toHaveLength(2);
  });

  test("is dropped once its room has gone to another job", async () => {
    const rig = new Rig({ pools: { a: {} } });
    rig.node("n1").refuses = true;
    rig.publish("a", 9, HOUR);
    await rig.run(INTERVAL);
    rig.node("n1").spec = { ...rig.node("n1").spec, foreign: cores(3) };
    await rig.until(() => rig.count("a") === 1, 90 * SECOND);
  });

  test.each(["signal", "fetch"] as const)(
    "is moved off a node that places nothing, where pills are by %s",
    async (pills) => {
      const rig = new Rig({ pills, nodes: [4, 4], pools: { a: {} } });
      rig.node("n1").refuses = true;
      rig.node("n2").refuses = true;
      rig.publish("a", 1, HOUR);
      await rig.run(INTERVAL);
      const job = present(rig.workers("a")[0]);
      for (const node of rig.world.nodes.values()) node.refuses = node === job.node;
      await rig.until(() => rig.status("a").workers.busy === 1 && !rig.world.jobs.has(job.id), 4 * MINUTE);
      expect(rig.events("warning")[0]?.message).toContain(`Node ${job.node.spec.id} does not place workers of a`);
    },
  );
});

test("a node is spoken of by its name, also once it has gone", async () => {
  const named = (id: string, name: string) => ({ ...faultNode(id, cores(1)), name });
  const rig = new Rig({ nodes: [named("5f0c", "rack-1"), named("9be2", "rack-2")], pools: { a: {} } });
  rig.node("9be2").refuses = true;
  rig.publish("a", 99, MINUTE);
  await rig.until(() => rig.warnings.includes("keeps off"));
  rig.node("5f0c").cutOffAtMs = rig.now;
  await rig.until(() => rig.events("worker-ended").some(({ ending }) => ending === "lost"));
  expect(rig.events("worker-ended").at(-1)).toMatchObject({ node: "5f0c", nodeName: "rack-1" });
  expect(rig.events("warning").map(({ message }) => /node (\S+)/i.exec(message)[1])).toEqual(["rack-2", "rack-2"]);
});
