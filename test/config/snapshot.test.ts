import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { planForm, snapshotForm } from "../../src/config/snapshots/form.js";
import { readSnapshotFile, snapshotFromForm } from "../../src/config/snapshots/reader.js";
import { InputError } from "../../src/model/problems.js";
import { GATES, GOALS, SUPERVISORS, WORKER_STATES } from "../../src/model/snapshot.js";
import { plan } from "../../src/planner/planner.js";
import { tempFolder } from "../support/files.js";

const read = (text: string, options = {}) => readSnapshotFile(join(tempFolder({ "s.yml": text }), "s.yml"), options);
const NODE = "nodes: [{ id: n1, cpu: 4, memory: 8GB }]\n";
const withPool = (fields: string) => `${NODE}pools: [{ name: a, cpu: 1, memory: 1GB, ${fields} }]\n`;

it("fills in what a running scaler would remember", () => {
  const snapshot = read(
    `${withPool("ready: 5, inFlight: 1, command: [x]")}workers: [{ id: w1, pool: a, node: n1, state: busy }]`,
  );
  expect(snapshot).toMatchObject({
    nodes: [{ eligible: true, draining: false, foreign: { cpu: 0 } }],
    pools: [{ peak: 6, starvedForMs: 0, interruptible: true, max: Infinity }],
    workers: [{ shape: { cpu: 1, memoryMb: 1024, gpu: 0 } }],
    gate: "open",
    killBudgetMs: 0,
  });
});

it("reads a count that is left out as 0, and only null as unknown", () => {
  expect(read(withPool("ready: null")).pools[0]).toMatchObject({ ready: null, inFlight: 0 });
  expect(read(withPool("inFlight: ~")).pools[0]).toMatchObject({ ready: 0, inFlight: null });
});

it("lets --set win over the snapshot's settings", () => {
  const text = `${withPool("ready: 1")}settings: { scaling.goal: shortest-wait, scaling.supervisor: direct }`;
  const set = { "scaling.supervisor": "smart", "scaling.force-kill-budget": "unlimited" };
  expect(read(text, { set })).toMatchObject({
    policy: { goal: "shortest-wait", supervisor: "smart" },
    killBudgetMs: Infinity,
  });
});

it("prints the target of a pool called __proto__", () => {
  const snapshot = read(`${NODE}pools: [{ name: __proto__, cpu: 1, memory: 1GB, ready: 900 }]`);
  expect(JSON.stringify(planForm(plan(snapshot)).targets)).toBe('{"__proto__":4}');
});

it.each([
  [withPool("redy: 1"), 's.yml:2: pools[0]: unknown key "redy"; did you mean "ready"?'],
  [withPool("ready: -1"), "pools[0].ready: must be at least 0"],
  [withPool("min: 2, max: 1"), "is above max"],
  [withPool("taskTime: 20"), "needs a unit"],
  [`${NODE}pools: [{ name: a, cpu: 1 }]`, "pools[0].memory: is missing"],
  [`${NODE}pools: [{ name: a, cpu: 1, memory: 1 }, { name: a, cpu: 1, memory: 1 }]`, '"a" appears twice'],
  [
    `${withPool("ready: 1")}workers:\n- { id: w, pool: a, node: n2, state: busy }`,
    's.yml:4: workers[0].node: unknown node "n2"',
  ],
  [`${withPool("ready: 1")}workers: [{ id: w, pool: a, node: n1, state: bussy }]`, 'did you mean "busy"?'],
  [`${withPool("ready: 1")}settings: { scaling.gaol: x }`, 's.yml:3: settings: unknown key "scaling.gaol"'],
  [`${withPool("ready: 1")}version: 2`, "is newer than"],
  ['{"nodes": [],\n "pools": [{"name": "a", "cpu": "x"}]}', "s.yml:2: pools[0].cpu"],
  [`{"nodes": ${"[".repeat(50_000)}${"]".repeat(50_000)}, "pools": []}`, "limit of 20 levels"],
  [JSON.stringify({ nodes: Array(20_001).fill(0), pools: [] }), "limit of 20000 entries"],
])("refuses a bad snapshot with the cause, case %#", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined });
const amount = fc.double({ min: 0.001, max: 1e9, noNaN: true });
const whole = fc.nat(1000);
const resources = fc.record({ cpu: amount, memoryMb: amount, gpu: whole });
const name = fc.constantFrom("a", "a b", "__proto__", "007", "null", "ü/%");
const labels = fc.dictionary(name, name, { noNullPrototype: true });
const flag = maybe(fc.boolean());

const nodes = fc.record({
  ...{ id: fc.constant("n1"), name: maybe(name), capacity: resources, foreign: resources, labels },
  ...{ eligible: fc.boolean(), draining: fc.boolean() },
});
const pools = fc.record({
  ...{ name, shape: resources, nodeLabels: labels, allowedNodes: maybe(fc.array(name)), interruptible: fc.boolean() },
  ...{ concurrency: fc.integer({ min: 1, max: 9 }), min: whole, max: fc.constantFrom(1000, Infinity), fallback: whole },
  ...{ weight: amount, startupMs: amount, taskTimeMs: amount, ready: fc.option(whole), inFlight: fc.option(amount) },
  ...{ unknown: maybe(name), publishRate: amount, peak: amount, starvedForMs: amount, excluded: maybe(name) },
  ...{
    uneven: flag,
    probe: flag,
    paused: flag,
    pinned: maybe(whole),
    cap: maybe(fc.record({ workers: whole, cause: name })),
    saturatedAt: maybe(whole),
    dueInMs: maybe(fc.integer()),
  },
});
const workers = fc.record({
  ...{ id: fc.uuid(), pool: name, node: fc.constant("n1"), state: fc.constantFrom(...WORKER_STATES), shape: resources },
  ...{ busyForMs: maybe(amount), drainingForMs: maybe(amount), onTurn: flag, fixed: flag, retire: maybe(name) },
});
const snapshots = fc.record({
  nodes: fc.tuple(nodes),
  pools: fc.uniqueArray(pools, { selector: (pool) => pool.name, maxLength: 3 }),
  workers: fc.uniqueArray(workers, { selector: (worker) => worker.id, maxLength: 3 }),
  policy: fc.record({
    ...{ goal: fc.constantFrom(...GOALS), supervisor: fc.constantFrom(...SUPERVISORS), scaleAfterMs: amount },
    forceKillAfterMs: fc.oneof(amount, fc.constant(Infinity)),
  }),
  gate: fc.constantFrom(...GATES),
  killBudgetMs: fc.oneof(fc.integer(), amount, fc.constant(Infinity)),
});

it("refuses to plan more workers than its limit, whatever number of tasks or room there is alone", () => {
  const tiny = (ready: number) => `{ name: tiny, cpu: 1m, memory: 1, ready: ${ready} }`;
  const usual = "{ name: usual, cpu: 1, memory: 1GB, ready: 1e9 }";
  const file = (pools: string) => `nodes: [{ id: n1, cpu: 16000, memory: 64TB }]\npools: [${pools}]`;
  expect(() => read(file(tiny(1e6)))).toThrow("more than the limit of 200000 workers");
  for (const claim of ["spare: 200000, ready: 1", "maxWait: 1s, publishRate: 1e5"]) {
    expect(() => read(file(`{ name: a, cpu: 1m, memory: 1, ${claim} }`))).toThrow("more than the limit");
  }
  expect(read(file(`${tiny(100)}, ${usual}`)).pools).toHaveLength(2);
});

it("reads back exactly what it prints", () => {
  const property = fc.property(snapshots, (snapshot) => {
    expect(snapshotFromForm(JSON.parse(JSON.stringify(snapshotForm(snapshot))), "printed")).toEqual(snapshot);
  });
  fc.assert(property, { seed: 6, numRuns: 200 });
});

it("answers any value in any place with a snapshot or an InputError", () => {
  const property = fc.property(snapshots, fc.nat(), fc.jsonValue({ maxDepth: 2 }), (snapshot, choice, value) => {
    const form = snapshotForm(snapshot);
    const places = [form, form.settings, ...form.nodes, ...form.pools, ...form.workers].flatMap((part) =>
      Object.keys(part).map((key) => [part, key]),
    );
    const [part, key] = places[choice % places.length];
    part[key] = value;
    try {
      snapshotFromForm(form, "fuzzed");
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 250 });
});
