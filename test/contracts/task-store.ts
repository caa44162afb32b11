import { describe, expect, it } from "vitest";
import { InputError } from "../../src/model/problems.js";
import { storedTasks } from "../../src/queues/embedded/stored.js";
import { retryBatch } from "../../src/tasks/batches/batches.js";
import { taskOutcome } from "../../src/tasks/batches/results.js";
import { publish } from "../../src/tasks/batches/submit.js";
import { claimEffect, finishEffect } from "../../src/tasks/effects.js";
import { expire } from "../../src/tasks/housekeeping.js";
import type { StoreLocation } from "../../src/tasks/store/open.js";
import { done, failed, POOL, startMaster } from "../tasks/support.js";

export interface TaskStoreHarness {
  /** An empty store. */
  location: StoreLocation;
  query(sql: string): Promise<object[]> | object[];
}

const BINARY = Buffer.from([0, 0xff, 0xfe, 0x0d, 0x0a, 0x27]);

/** What the master promises on every store. `setUp` runs inside each test. */
export function taskStoreContract(name: string, setUp: () => TaskStoreHarness | Promise<TaskStoreHarness>) {
  async function start(settings = {}) {
    const { location, query } = await setUp();
    const master = await startMaster(location, settings);
    return { master, query, successor: () => startMaster(location, settings, master.clock) };
  }

  describe(`${name} as the task store`, () => {
    it("gives a successor every acknowledged result, attempt and untouched package", async () => {
      const { master, successor } = await start();
      const id = await master.submit([BINARY, "b", ""]);
      const [first, second] = await master.take("w", 2);
      await master.report("w", done(first, first.payload));

      const next = await successor();
      expect(await next.status(id)).toMatchObject({ open: 1, assigned: 1, done: 1 });
      expect(await next.report("w", done(first, "repeated"), done(second, "B"))).toMatchObject({ discarded: [] });
      const [third] = await next.take("w");
      expect(third).toMatchObject({ number: 3, attempt: 1, payload: Buffer.alloc(0) });
      await next.report("w", done(third));
      expect(await next.output(id)).toEqual(Buffer.concat([BINARY, Buffer.from("B")]));
      expect(await next.status(id)).toMatchObject({ state: "done", discarded: 0 });
    });

    it("merges many packages in the order of the input", async () => {
      const { master } = await start();
      const packages = Array.from({ length: 1100 }, (_, at) => `${at}\n`);
      const id = await master.submit(packages);
      const tasks = [...(await master.take("w", 1000)), ...(await master.take("w", 1000))];
      await master.report("w", ...tasks.reverse().map((task) => done(task, task.payload)));
      expect((await master.output(id)).toString()).toBe(packages.join(""));
    });

    it("refuses the writes of a deposed leader that still believes in its lease", async () => {
      const { master, successor } = await start();
      const id = await master.submit(["a"]);
      const [task] = await master.take("w");
      const next = await successor();
      await next.session();
      await expect(master.report("w", done(task, "deposed"))).rejects.toThrow("another daemon has taken over");
      await next.report("w", done(task, "leader"));
      expect((await next.output(id)).toString()).toBe("leader");
    });

    it("keeps failures with their error output, and retries only them", async () => {
      const { master, successor } = await start({ "tasks.max-attempts": 1 });
      const id = await master.submit(["a", "b"]);
      const [first, second] = await master.take("w", 2);
      await master.report("w", done(first), failed(second, "nul \0 and '?'"));
      const next = await successor();
      expect(await next.status(id)).toMatchObject({
        state: "failed",
        failures: [{ package: 2, error: "nul \0 and '?'" }],
      });
      expect(await retryBatch(...(await next.named(id)))).toBe(1);
      expect(await next.take("w", 5)).toMatchObject([
        { number: 2, attempt: 2, key: second.key, payload: Buffer.from("b") },
      ]);
    });

    it("grants an effect to one of many rivals, and remembers it", async () => {
      const { master, successor } = await start();
      const id = await master.submit(Array(8).fill(""));
      const tasks = await master.take("w", 8);
      const requests = tasks.map(({ attemptId }, at) => ({ attemptId, key: "letter \0 ü", claimId: `c${at}` }));
      const session = await master.session();
      const claims = requests.map(async (request) => {
        const { claim } = await claimEffect(session, "w", request);
        if (claim === "granted") await finishEffect(session, { ...request, outcome: "done" });
        return claim;
      });
      expect((await Promise.all(claims)).sort()).toEqual([...Array(7).fill("done"), "granted"]);
      await claimEffect(session, "w", { ...requests[0], key: "torn" });
      await master.report("w", failed(tasks[0]));

      const next = await successor();
      const again = { ...requests[1], claimId: "later" };
      expect(await claimEffect(await next.session(), "w", again)).toEqual({ claim: "done" });
      expect(await claimEffect(await next.session(), "w", { ...again, key: "torn" })).toEqual({ claim: "unfinished" });
      expect((await next.status(id)).unfinishedEffects).toMatchObject([{ key: "torn", package: 1 }]);
    });

    it("expires what has finished, and nothing else", async () => {
      const { master, query } = await start({ "tasks.retention": "1m", "tasks.max-attempts": 1 });
      const finished = await master.submit(["a"]);
      await publish(
        await master.session(),
        POOL,
        ["x", "y"].map((text) => Buffer.from(text)),
      );
      const tasks = await master.take("w", 3);
      await master.report("w", ...tasks.map((task) => (task.number === 2 ? failed(task) : done(task, "r"))));
      const waiting = await master.submit(["b"]);
      master.pass(59_000);
      await expire(await master.session());
      expect(await taskOutcome(await master.session(), POOL.queue, 2)).toEqual({ state: "failed", error: "broken" });
      expect(await master.status(finished)).toMatchObject({ state: "done" });
      master.pass(3000);
      await expire(await master.session());
      await expect(master.status(finished)).rejects.toThrow("expired");
      await expect(taskOutcome(await master.session(), POOL.queue, 2)).rejects.toThrow("expired");
      for (const table of ["results", "errors", "tasks"])
        expect(await query(`SELECT * FROM poolwright_${table}`)).toEqual([]);
      expect(await query("SELECT DISTINCT batch FROM poolwright_payloads")).toEqual([{ batch: waiting }]);
    });

    it("refuses a newer schema, and leaves it untouched", async () => {
      const { master, query, successor } = await start();
      await master.submit(["a"]);
      const before = await query("UPDATE poolwright_master SET version = 99 RETURNING *");
      const refusal = await (await successor()).session().catch((error) => error);
      expect(refusal).toBeInstanceOf(InputError);
      expect(refusal.message).toContain("newer version");
      expect(await query("SELECT * FROM poolwright_master")).toEqual(before);
    });

    it("can be read before it exists, and beside its leader without deposing it", async () => {
      const { master } = await start();
      const read = async () => (await storedTasks(master.location).figures(["pool"]))[0];
      expect(await read()).toMatchObject({ kind: "known", ready: 0, inFlight: 0 });
      await master.submit(["a", "b", "c"]);
      const [task] = await master.take("w");
      expect(await read()).toMatchObject({ ready: 2, inFlight: 1, activity: new Map([["w", { tasks: 1 }]]) });
      await master.report("w", done(task));
      await master.service.close();
      expect(await read()).toMatchObject({ ready: 2, inFlight: 0, completed: 1 });
    });
  });
}
