import { describe, expect, it, onTestFinished, vi } from "vitest";
import { statusText } from "../../src/cli/text/batch.js";
import { createApp } from "../../src/server/app.js";
import { WorkerCredentials } from "../../src/server/credentials.js";
import { registerTaskRoutes } from "../../src/server/routes/tasks.js";
import { cancelLease, heartbeat } from "../../src/tasks/dispatch.js";
import { claimEffect, finishEffect } from "../../src/tasks/effects.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { done, failed, startMaster } from "./support.js";

const RIVALS_AT_ONCE = { thresholdPercent: 0, minTimeMs: 0 };

/** One package, held by the workers `a` and `b`. */
async function rivals() {
  const master = await startMaster();
  const id = await master.submit(["x"], RIVALS_AT_ONCE);
  const [a] = await master.take("a");
  master.pass(1000);
  const [b] = await master.take("b");
  return { master, id, a, b, session: await master.session() };
}

it("shows a straggler's node by its name", async () => {
  const master = await startMaster();
  const id = await master.submit(["quick", "slow"]);
  await master.report("a", done((await master.take("a"))[0]));
  await master.take("b");
  master.pass(25_000);
  expect(statusText(await master.status(id))).toContain("on b (node host-b)");
});

describe("leases", () => {
  it("hands a new task to a waiting worker, but not to one that has a pill", async () => {
    const master = await startMaster();
    await master.session();
    master.call("pilled", { max: 1, waitMs: 30_000, hasPill: () => true }).catch(() => {});
    const waiting = master.call("w", { max: 2, waitMs: 30_000 });
    await master.submit(["a"]);
    expect((await waiting).tasks).toMatchObject([{ number: 1 }]);
  });

  it("answers a repeated request with the same tasks", async () => {
    const master = await startMaster();
    await master.submit(["a", "b", "c"]);
    const request = { requestId: "same", max: 2 };
    expect(await master.call("w", request)).toEqual(await master.call("w", request));
  });

  it("strands no task when a request is cancelled, before or after it arrives", async () => {
    const master = await startMaster(undefined, { "tasks.max-attempts": 1 });
    const id = await master.submit(["a"]);
    await master.call("w", { requestId: "after", max: 1 });
    for (const requestId of ["after", "before"]) await cancelLease(await master.session(), "w", requestId);
    expect((await master.call("w", { requestId: "before", max: 1 })).tasks).toEqual([]);
    expect(await master.status(id)).toMatchObject({ open: 1, failed: 0 });
  });

  it("takes the first result, aborts the rival at once, and counts its result once", async () => {
    const { master, id, a, b, session } = await rivals();
    const beat = heartbeat(session, "a", [a.attemptId]);
    await master.report("b", done(b, "first"));
    expect(await beat).toEqual({ abort: [{ attemptId: a.attemptId, reason: "attempt 2 finished first" }] });
    for (const _ of [1, 2]) expect((await master.report("a", done(a, "second"))).discarded).toEqual([a.attemptId]);
    expect((await master.output(id)).toString()).toBe("first");
    expect(await master.status(id)).toMatchObject({ discarded: 1, speculated: 1 });
  });

  it("takes no report of an attempt from another worker", async () => {
    const { master, id, a } = await rivals();
    await master.report("stranger", done(a));
    expect(await master.status(id)).toMatchObject({ done: 0 });
  });

  it("acknowledges nothing that the store refused, and takes the report again", async () => {
    const master = await startMaster();
    const id = await master.submit(["a"]);
    const [task] = await master.take("w");
    vi.spyOn(master.store, "commit").mockRejectedValueOnce(new Error("disk is full"));
    await expect(master.report("w", done(task, "A"))).rejects.toMatchObject({
      statusCode: 503,
      message: expect.stringContaining("disk is full"),
    });
    expect(await master.status(id)).toMatchObject({ assigned: 1, done: 0 });
    await master.report("w", done(task, "A"));
    expect((await master.output(id)).toString()).toBe("A");
  });

  it("tells of a failed task and of a batch's end only once they are stored", async () => {
    const master = await startMaster();
    const id = await master.submit(["a"], { maxAttempts: 1 });
    const [task] = await master.take("w");
    const told = () => master.events.map(({ type }) => type).filter((type) => type !== "warning");
    const commit = vi.spyOn(master.store, "commit").mockRejectedValueOnce(new Error("disk is full"));
    await expect(master.report("w", failed(task))).rejects.toThrow("disk is full");
    expect(told()).toEqual([]);
    await master.report("w", failed(task));
    commit.mockRejectedValueOnce(new Error("disk is full"));
    const session = await master.session();
    master.pass(100);
    await expect(session.durable()).rejects.toThrow("disk is full");
    expect(told()).toEqual(["task-failed"]);
    await master.session();
    master.pass(100);
    await master.status(id);
    expect(told()).toEqual(["task-failed", "batch-ended"]);
  });

  it("does not take workers that have yet to call a restarted daemon for starting ones", async () => {
    const first = await startMaster();
    expect(await first.service.figures(["pool"])).toMatchObject([{ listsAllWorkers: true }]);
    const next = await startMaster(first.location);
    expect(await next.service.figures(["pool"])).toMatchObject([{ listsAllWorkers: false }]);
    next.pass(61_000);
    expect(await next.service.figures(["pool"])).toMatchObject([{ listsAllWorkers: true }]);
  });
});

describe("once", () => {
  it("lets a rival wait for an effect under way, and act if that fails", async () => {
    const { a, b, session } = await rivals();
    const first = { attemptId: a.attemptId, key: "k", claimId: "1" };
    for (const _ of [1, 2]) expect(await claimEffect(session, "a", first)).toEqual({ claim: "granted" });
    const second = claimEffect(session, "b", { attemptId: b.attemptId, key: "k", claimId: "2" });
    await finishEffect(session, { ...first, outcome: "failed" });
    expect(await second).toEqual({ claim: "granted" });
  });

  it("does not wait for a hung effect for ever, and lets no beaten attempt act", async () => {
    const { master, a, b, session } = await rivals();
    await claimEffect(session, "a", { attemptId: a.attemptId, key: "k", claimId: "1" });
    const second = claimEffect(session, "b", { attemptId: b.attemptId, key: "k", claimId: "2" });
    master.pass(10_000);
    expect(await second).toEqual({ claim: "unfinished" });
    await master.report("b", done(b));
    expect(await claimEffect(session, "a", { attemptId: a.attemptId, key: "next", claimId: "3" })).toEqual({
      claim: "aborted",
    });
  });
});

describe("submissions", () => {
  it("gives a range as lines, and a later stage the results of an earlier one", async () => {
    const master = await startMaster();
    const range = await master.submit([], { input: { range: { first: 8, last: 12 }, packageSize: 3 } });
    const each = await master.submit([], { input: { after: range, allAtOnce: false } });
    const all = await master.submit([], { input: { after: each, allAtOnce: true } });
    for (let [task] = await master.take("w"); task; [task] = await master.take("w")) {
      await master.report("w", done(task, `(${task.payload})`));
    }
    expect((await master.output(all)).toString()).toBe("(((8\n9\n10\n))((11\n12\n)))");
  });

  it("leaves nothing of an input that breaks off", async () => {
    const master = await startMaster();
    async function* packages() {
      yield { payload: Buffer.alloc(3 << 20) };
      throw new Error("cut");
    }
    await expect(master.submit([], { input: { packages: packages() } })).rejects.toThrow("cut");
    await (await master.session()).durable();
    expect(await master.store.load()).toEqual([]);
  });

  it("answers a repeated key with the first batch", async () => {
    const master = await startMaster();
    expect(await master.submit(["a"], { key: "night" })).toBe(await master.submit(["a"], { key: "night" }));
  });

  it("gives no results of a batch that is not done", async () => {
    const master = await startMaster();
    const id = await master.submit(["a"], { maxAttempts: 1 });
    await master.report("w", failed((await master.take("w"))[0]));
    await expect(master.output(id)).rejects.toThrow("is failed, with 0 of 1 packages done");
  });
});

describe("over HTTP", () => {
  async function serve() {
    const master = await startMaster();
    const credentials = new WorkerCredentials(Buffer.from("key"));
    const app = createApp({ host: "127.0.0.1", credentials });
    const specs = [poolSpec("pool"), poolSpec("mail", { source: { type: "rabbitmq" } })];
    registerTaskRoutes(app, {
      tasks: master.service,
      pools: { read: async () => specs.map((spec) => ({ name: spec.name, spec })) },
    });
    onTestFinished(() => app.close());
    const authorization = `Bearer ${credentials.issue({ id: "w", pool: "pool", node: "n" })}`;
    async function call(url: string, payload?: object | string) {
      const headers = url.startsWith("/v1/worker/") ? { authorization } : {};
      const reply = await app.inject({ method: payload === undefined ? "GET" : "POST", url, payload, headers });
      return { status: reply.statusCode, ...reply.json() };
    }
    return { master, call };
  }

  it("carries a task's bytes from publish to its result", async () => {
    const { call } = await serve();
    expect(await call("/v1/tasks", { pool: "pool", payloads: ["AP8="] })).toMatchObject({ first: 1, count: 1 });
    const [{ attemptId, payload }] = (await call("/v1/worker/lease", { requestId: "1", max: 1 })).tasks;
    expect(await call("/v1/tasks?pool=pool&number=1")).toMatchObject({ state: "in-flight" });
    await call("/v1/worker/lease", {
      requestId: "2",
      max: 0,
      reports: [{ attemptId, outcome: "done", result: payload }],
    });
    expect(await call("/v1/tasks?pool=pool&number=1")).toMatchObject({ state: "done", result: "AP8=" });
  });

  it.each([
    ["/v1/tasks", { pool: "pool", payloads: ["not Base64!"] }, 400, "must be Base64"],
    ["/v1/tasks", { pool: "poool", payloads: [] }, 400, 'did you mean "pool"'],
    ["/v1/tasks", { pool: "mail", payloads: [] }, 400, "takes its tasks from rabbitmq"],
    ["/v1/worker/lease", { requestId: "1", max: 1001 }, 400, "max"],
    ["/v1/batches?pool=pool&packagesize=1", "", 400, 'did you mean "packageSize"'],
    ["/v1/batches?pool=pool&deadlineMs=50000000", "", 400, "above tasks.max-duration"],
    ["/v1/batches?pool=pool&range=1..99999999999&packageSize=1", "", 400, "at most 10000000 packages"],
    ["/v1/batches?pool=pool&after=nothing", "", 404, "there is no batch"],
  ])("refuses %s with %j", async (url, body, status, cause) => {
    expect(await (await serve()).call(url, body)).toEqual({ status, error: expect.stringContaining(cause) });
  });

  it("answers 503 as a standby", async () => {
    const { call, master } = await serve();
    await call("/v1/batches");
    master.lease.held = false;
    expect(await call("/v1/worker/lease", { requestId: "1", max: 1 })).toEqual({
      status: 503,
      error: "this daemon is a standby",
    });
  });
});
