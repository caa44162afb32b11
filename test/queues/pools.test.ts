import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { brokerOf } from "../../src/queues/declarations.js";
import { poolQueues } from "../../src/queues/pools/catalog.js";
import { PoolReadings } from "../../src/queues/pools/readings.js";
import { poolSpec } from "../contracts/pool-spec.js";

const known = (figures = {}, rest = {}) => ({ reading: { kind: "known", ready: 0, inFlight: 0, ...figures }, ...rest });
const missing = { reading: { kind: "missing", cause: "no such queue" } };
const activity = (tasks) => new Map(Object.entries(tasks).map(([id, count]) => [id, { tasks: count }]));
const staffing = (workers, stuck = []) =>
  new Map(Object.entries(workers).map(([pool, ids]) => [pool, { workers: ids, isStuck: stuck.includes(pool) }]));

/** `reports` is by queue name. */
function read(pools, reports, staff = undefined, readings = new PoolReadings()) {
  const queues = pools
    .map(poolQueues)
    .flatMap(({ served, deadLetter }) => [...served, ...(deadLetter ? [deadLetter] : [])]);
  return Object.fromEntries(readings.from(new Map(queues.map((queue) => [queue, reports[queue.name]])), pools, staff));
}

describe("a pool of several queues", () => {
  const merged = (high, low, fields = {}) =>
    read([poolSpec("p", { queue: "high", lowerQueues: ["low"], ...fields })], { high, low }).p;

  it("has their sums, the oldest task of all, and no total that only some give", () => {
    const high = known({ ready: 1, inFlight: 2, published: 9, completed: 6, oldestReadyMs: 10, failures: { held: 1 } });
    const low = known({ ready: 4, inFlight: 8, published: 20, oldestReadyMs: 500, failures: { held: 2 } });
    expect(merged(high, low)).toMatchObject({
      ...{ ready: 5, inFlight: 10, published: 29, completed: undefined },
      ...{ oldestReadyMs: 500, failures: { held: 3 } },
    });
    expect(merged(high, known({ ready: 4, inFlight: null }))).toMatchObject({
      inFlight: null,
      oldestReadyMs: undefined,
    });
  });

  it("is unknown while one is missing, and missing only when all are", () => {
    expect(merged(known({ ready: 3 }), missing)).toEqual({ kind: "unknown", cause: "no such queue" });
    expect(merged(missing, missing).kind).toBe("missing");
  });

  it("has no count of failures while one cannot count its own", () => {
    const uncounted = known({}, { whyFailuresAreUnknown: "throttled" });
    expect(merged(known({ failures: { held: 1, total: 4 } }), uncounted).failures).toEqual({});
  });

  it("takes a worker for idle only if no queue may hide a task of its", () => {
    const high = known({ activity: activity({ a: 0, b: 0 }) });
    const tasksOf = (low) => Object.fromEntries([...merged(high, low).activity].map(([id, { tasks }]) => [id, tasks]));
    expect(tasksOf(known({ inFlight: 1, activity: activity({ a: 1 }) }))).toEqual({ a: 1, b: 0 });
    expect(tasksOf(known({ inFlight: 2, activity: activity({ a: 1 }) }))).toEqual({ a: 1 });
  });

  it("is held back by a cap only in that queue's tasks", () => {
    const single = known({ ready: 100, cap: { workers: 1, cause: "one consumer" } });
    expect(merged(single, known({ ready: 3 }), { concurrency: 2 }).cap).toMatchObject({ tasks: 0, besides: 5 });
    const paced = known({ ready: 100, cap: { perSecond: 2, cause: "paced" } });
    expect(merged(paced, known({ ready: 3 })).cap).toEqual({ tasks: 100, perSecond: 2, besides: 3, cause: "paced" });
    expect(merged(known({ ready: 2, cap: { tasks: 9, cause: "loose" } }), known()).cap).toEqual({ cause: "loose" });
    expect(merged(known({ cap: { tasks: 1, cause: "empty" } }), known({ ready: 3 })).cap).toBeUndefined();
  });
});

describe("a dead-letter queue", () => {
  const pools = [poolSpec("p", { deadLetterQueue: "dead" })];

  it("counts as failures, and not as demand", () => {
    const { p } = read(pools, { p: known({ ready: 1, failures: { total: 2 } }), dead: known({ ready: 7 }) });
    expect(p).toMatchObject({ ready: 1, failures: { held: 7, total: 9 } });
  });

  it("that cannot be read raises a warning, and leaves the pool known", () => {
    const { p } = read(pools, { p: known({ ready: 1 }), dead: missing });
    expect(p).toMatchObject({ kind: "known", warnings: [expect.stringContaining("no such queue")] });
  });

  it("that cannot be read leaves the failures unknown, not fewer", () => {
    const { p } = read(pools, { p: known({ failures: { held: 0, total: 2, lastCause: "no" } }), dead: missing });
    expect([p.failures, p.failuresAreUnknown]).toEqual([{ lastCause: "no" }, true]);
  });
});

describe("pools that share a queue", () => {
  const sharing = (a = {}, b = {}) => [poolSpec("a", { queue: "q", ...a }), poolSpec("b", { queue: "q", ...b })];
  const ready = (...args) => Object.values(read(...args)).map((figures) => figures.ready);

  it("divide its ready tasks by weight, up to their max", () => {
    const q = known({ ready: 90 });
    expect(ready(sharing({ weight: 2 }), { q })).toEqual([60, 30]);
    expect(ready(sharing({ max: 4 }), { q })).toEqual([4, 86]);
    expect(ready(sharing({ max: 0 }), { q: known({ ready: 1 }) })).toEqual([0, 1]);
  });

  it("leave a lone task to the one that has a worker, and none to one that is stuck", () => {
    expect(ready(sharing(), { q: known({ ready: 1 }) }, staffing({ a: [], b: ["b1"] }))).toEqual([0, 1]);
    expect(ready(sharing(), { q: known({ ready: 10 }) }, staffing({ a: [], b: [] }, ["a"]))).toEqual([5, 10]);
  });

  it("leave none to one that cannot read its other queue", () => {
    expect(read(sharing({ lowerQueues: ["gone"] }), { q: known({ ready: 10 }), gone: missing }).b.ready).toBe(10);
  });

  it("each have the tasks and completions of their own workers", () => {
    const [pools, staff, readings] = [sharing(), staffing({ a: ["a1"], b: ["b1", "b2", "b3"] }), new PoolReadings()];
    const at = (completed) => ({ q: known({ inFlight: 4, completed, activity: activity({ a1: 1, b1: 1 }) }) });
    read(pools, at(100), staff, readings);
    const { a, b } = read(pools, at(140), staff, readings);
    expect([a, b]).toMatchObject([
      { inFlight: 1, completed: 10 },
      { inFlight: 3, completed: 30 },
    ]);
    expect([...a.activity.keys()]).toEqual(["a1"]);
  });

  it("count each task once, whatever their sizes", () => {
    const pool = fc.record({
      weight: fc.double({ min: 0.01, max: 100, noNaN: true }),
      concurrency: fc.integer({ min: 1, max: 16 }),
      max: fc.oneof(fc.nat(20), fc.constant(Number.POSITIVE_INFINITY)),
      workers: fc.nat(3),
    });
    const property = fc.property(
      fc.array(pool, { minLength: 2 }),
      fc.nat(1e6),
      fc.nat(99),
      (drawn, ready, inFlight) => {
        const pools = drawn.map((fields, at) => poolSpec(`p${at}`, { ...fields, queue: "q" }));
        const staff = staffing(Object.fromEntries(pools.map(({ name, workers }) => [name, Array(workers).fill(name)])));
        const parts = Object.values(read(pools, { q: known({ ready, inFlight }) }, staff));
        const total = (key) => parts.reduce((sum, part) => sum + part[key], 0);
        expect([total("ready"), total("inFlight")]).toEqual([ready, inFlight]);
        expect(parts.every((part) => Number.isInteger(part.ready) && part.ready >= 0)).toBe(true);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("are not those with the same name under another prefix or group", () => {
    const source = (keys) => ({ source: { type: "redis", url: "redis://h", kind: "stream", ...keys } });
    expect(ready(sharing(source({ group: "x" }), source({ group: "y" })), { q: known({ ready: 8 }) })).toEqual([8, 8]);
  });
});

describe("tasks that are held but do not run", () => {
  const held = (holders, workers, { pool = {}, ...report } = {}) => {
    const inFlight = holders.reduce((sum, { tasks }) => sum + tasks, 0);
    return read([poolSpec("p", pool)], { p: known({ inFlight }, { holders, ...report }) }, staffing({ p: workers })).p;
  };
  const silent = { name: "old", tasks: 5, silentForMs: 60_000 };

  it("are those beyond a consumer's concurrency", () => {
    const figures = held([{ name: "w1", tasks: 200 }], ["w1"], { pool: { concurrency: 2 } });
    expect(figures).toMatchObject({ inFlight: 200, withheld: 198, warnings: [expect.stringContaining("prefetch")] });
  });

  it("are those of a consumer that is gone, unless workers claim them", () => {
    expect(held([silent], [])).toMatchObject({ ready: 0, withheld: 5, warnings: [expect.stringContaining("gone")] });
    expect(held([silent], [], { claimAfterMs: 30_000 })).toMatchObject({ ready: 5, inFlight: 0, warnings: [] });
    expect(held([silent], [], { claimAfterMs: 90_000 })).toMatchObject({ ready: 0, withheld: 5, warnings: [] });
    expect(held([silent], [], { pool: { interruptible: true } })).toMatchObject({ ready: 5, inFlight: 0 });
  });

  it("are those of a consumer that fell silent before an unnamed worker started", () => {
    const staff = new Map([["p", { workers: ["w1"], oldestMs: 30_000 }]]);
    expect(read([poolSpec("p")], { p: known({ inFlight: 5 }, { holders: [silent] }) }, staff).p.withheld).toBe(5);
  });

  it("are not those of a worker in a long task, whether or not it gives its id", () => {
    const busy = { name: "w1", tasks: 1, silentForMs: 50_000 };
    expect(held([silent, busy], ["w1"])).toMatchObject({ inFlight: 6, withheld: 5 });
    expect(held([silent, { ...busy, name: "host-7" }], ["w1"])).toMatchObject({ inFlight: 6, withheld: 5 });
  });
});

describe("two sources", () => {
  const isSame = (type, a, b) => brokerOf({ type, ...a }) === brokerOf({ type, ...b });

  it.each([
    ["rabbitmq", { url: "http://mq:15672" }, { url: "http://mq:15672", vhost: "/" }],
    ["rabbitmq", { url: "http://a:b@mq:15672/api/" }, { url: "http://c:d@MQ:15672/#/queues", kind: "celery" }],
    ["redis", { url: "redis://localhost" }, { url: "redis://:secret@127.0.0.1:6379/0" }],
    ["redis", { url: "redis://a", hosts: ["b"], cluster: true }, { url: "redis://b", hosts: ["a"], cluster: true }],
  ])("of type %s are the same broker as %j and %j", (type, a, b) => expect(isSame(type, a, b)).toBe(true));

  it.each([
    ["rabbitmq", { url: "http://mq:15672" }, { url: "http://mq:15672", vhost: "other" }],
    ["redis", { url: "redis://h/1" }, { url: "redis://h/2" }],
    ["redis", { url: "redis://h", sentinelMaster: "a" }, { url: "redis://h", sentinelMaster: "b" }],
    ["http", { url: "http://h/q?team=a" }, { url: "http://h/q?team=b" }],
  ])("of type %s are different brokers as %j and %j", (type, a, b) => expect(isSame(type, a, b)).toBe(false));
});
