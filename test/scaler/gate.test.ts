import { expect, test } from "vitest";
import { cores, filled, HOUR, INTERVAL, MINUTE, Rig, SECOND } from "./rig.js";

const openedAt = (rig: Rig) =>
  rig.events("planned").flatMap(({ snapshot, t }) => (snapshot.gate === "open" ? [t / SECOND] : []));

test("a full iteration comes every scale-after, and a settled cluster is not planned in between", async () => {
  const rig = await filled();
  await rig.run(3 * MINUTE);
  expect(openedAt(rig)).toEqual([0, 60, 120, 180]);
  expect(rig.events("planned").filter(({ t }) => t > MINUTE)).toHaveLength(2);
});

test("a pool with tasks and no worker opens the gate at once", async () => {
  const rig = await filled({ pools: { b: {} } });
  rig.publish("b", 500, MINUTE);
  await rig.run(SECOND);
  expect(openedAt(rig)).toEqual([0, 30]);
  expect(rig.sent("pill").length).toBeGreaterThan(0);
});

test("a pool that cannot be placed does not hold it open", async () => {
  const rig = await filled({ pools: { huge: { shape: cores(64) } } });
  rig.publish("huge", 5, MINUTE);
  await rig.run(3 * MINUTE);
  expect(openedAt(rig)).toEqual([0, 60, 120, 180]);
  expect(rig.status("huge").limit).toBe("no-node-fits");
});

test("between full iterations no busy worker is switched", async () => {
  const rig = new Rig({ nodes: [8], pools: { a: {}, b: {} } });
  rig.publish("a", 20, 10 * MINUTE);
  rig.publish("b", 1, 10 * MINUTE);
  await rig.run(10 * SECOND);
  rig.publish("b", 500, 10 * MINUTE);
  await rig.until(() => rig.sent("pill").length > 0);
  expect(rig.events("worker-pilled")[0]?.t).toBe(MINUTE);
});

test.each([
  [true, 10 * SECOND],
  [false, MINUTE],
])("with grow-early=%s, free room is used at %d ms", async (growEarly, atMs) => {
  const rig = new Rig({ settings: { growEarly }, pools: { a: {} } });
  rig.publish("a", 1, HOUR);
  await rig.run(10 * SECOND);
  rig.publish("a", 20, HOUR);
  await rig.until(() => rig.count("a") === 4);
  expect(rig.events("worker-started").at(-1)?.t).toBe(atMs);
});

test("with grow-early off, a start into reserved room is not gated", async () => {
  const rig = await filled({ settings: { growEarly: false, scaleAfterMs: HOUR }, pools: { b: {} } }, 50 * SECOND);
  rig.publish("b", 1, MINUTE);
  await rig.until(() => rig.count("b") === 1, MINUTE);
  expect(openedAt(rig)).toEqual([0, 30]);
});

test("new settings make the next iteration a full one", async () => {
  const rig = await filled();
  rig.scaler.configure({ ...rig.world.setup.settings, goal: "shortest-wait" });
  await rig.run(INTERVAL);
  expect(rig.events("planned").at(-1)?.snapshot).toMatchObject({ gate: "open", policy: { goal: "shortest-wait" } });
});
