import { Session } from "node:inspector/promises";
import { expect, onTestFinished, test } from "vitest";
import { Endurance } from "../../simulator/faults/endurance.js";

/** Counts the values that an object holds, however deep. Only the inspector sees private fields. */
async function countValues(root: object): Promise<number> {
  const session = new Session();
  session.connect();
  onTestFinished(() => session.disconnect());
  const found: unknown[] = [root];
  const probe = { found, current: root };
  Object.assign(globalThis, { probe });
  const seen = new Set<unknown>();
  for (const value of found) {
    if (typeof value !== "object" || value === null || seen.has(value)) continue;
    seen.add(value);
    found.push(...(value instanceof Map || value instanceof Set ? [...value].flat() : Object.values(value)));
    probe.current = value;
    const { result } = await session.post("Runtime.evaluate", { expression: "probe.current" });
    const { objectId = "" } = result;
    const { privateProperties = [] } = await session.post("Runtime.getProperties", { objectId, ownProperties: true });
    for (const { value: held } of privateProperties) {
      const functionDeclaration = "function () { probe.found.push(this) }";
      if (held?.objectId)
        await session.post("Runtime.callFunctionOn", { objectId: held.objectId, functionDeclaration });
    }
  }
  return found.length;
}

test("the count sees a collection in a private field", async () => {
  class Hoarder {
    readonly #hoard = new Map(Array.from({ length: 500 }, (_, key) => [key, key]));
    get size() {
      return this.#hoard.size;
    }
  }
  expect(await countValues({ hoarder: new Hoarder() })).toBeGreaterThan(1000);
});

test("over 30 days neither the state nor any collection of the scaler grows", async () => {
  const endurance = new Endurance(60_000);
  const { store, world, daemons } = endurance.simulation;
  const measureAfter = async (days: number) => {
    for (let day = 0; day < days; day++) await endurance.runDay();
    return { bytes: store.text?.length ?? 0, values: await countValues(daemons[0].scaler) };
  };
  const early = await measureAfter(3);
  const late = await measureAfter(27);
  expect(world.tasks.finished).toBeGreaterThan(15_000);
  expect(early.values).toBeGreaterThan(200);
  expect(late.bytes).toBeLessThan(early.bytes * 1.1);
  // Less than one value for each pool, node or roll that has come and gone.
  expect(late.values - early.values).toBeLessThan(27);
});
