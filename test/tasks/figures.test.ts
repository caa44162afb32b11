import { expect, it } from "vitest";
import { publish } from "../../src/tasks/batches/submit.js";
import { waitFor } from "../support/wait.js";
import { done, failed, POOL, sqliteLocation, startMaster } from "./support.js";

const texts = (...payloads: string[]) => payloads.map((text) => Buffer.from(text));

it("shows failed tasks with their cause, also after a restart, and retries them", async () => {
  const first = await startMaster(sqliteLocation(), { "tasks.max-attempts": 1 });
  await publish(await first.session(), POOL, texts("good", "bad"));
  const [good, bad] = await first.take("w", 2);
  const error = "the command exited with code 1\nTraceback\nKeyError: id";
  await first.report("w", done(good), failed(bad, error));
  expect((await first.service.figures(["pool"]))[0].activity.get("w")).toEqual({ tasks: 0, completed: 1, failed: 1 });
  await first.service.close();

  const { service, take } = await startMaster(first.location);
  const failures = async () => (await service.figures(["pool"]))[0].failures;
  expect(await failures()).toMatchObject({
    held: 1,
    total: 1,
    lastCause: "the command exited with code 1: KeyError: id",
  });
  expect(await service.failedTasks("pool", 10)).toEqual({
    count: 1,
    tasks: [{ id: "2", payload: "bad", cause: error, attempts: 1, failedAtMs: first.clock.ms }],
  });
  expect(await service.retryFailed("pool")).toBe(1);
  expect(await failures()).toMatchObject({ held: 0, total: 1 });
  expect(await take("w")).toMatchObject([{ number: 2, attempt: 2 }]);
});

it("gives the age of the oldest ready task, for published tasks, batches and stages", async () => {
  const master = await startMaster();
  const ageOf = async (queue: string) => (await master.service.figures([queue]))[0].oldestReadyMs;
  for (const text of ["old", "new"]) {
    await publish(await master.session(), POOL, texts(text));
    master.pass(5000);
  }
  const ages = [await ageOf("pool")];
  for (const _ of ["old", "new"]) {
    await master.report("w", done((await master.take("w"))[0]));
    ages.push(await ageOf("pool"));
  }
  expect(ages).toEqual([10_000, 5000, 0]);

  const after = await master.submit(["a", "b"]);
  await master.submit([], { pool: { name: "later", queue: "later" }, input: { after, allAtOnce: false } });
  master.pass(3000);
  await master.report("w", done((await master.take("w"))[0]));
  master.pass(2000);
  expect([await ageOf("pool"), await ageOf("later")]).toEqual([5000, 2000]);
});

it("serves a worker's queues in order, wakes it for any, and counts each task in its own queue", async () => {
  const master = await startMaster();
  const session = await master.session();
  const worker = { id: "w", node: "n", queue: "high", lowerQueues: ["low"] };
  const add = (queue: string, ...payloads: string[]) => publish(session, { name: "pool", queue }, texts(...payloads));
  const waiting = master.call("w", { worker, max: 1, waitMs: 30_000 });
  await waitFor("it to wait", () => [...session.leases.groups()].length > 0);
  await add("low", "l1", "l2", "l3");
  await add("high", "h1");
  const { tasks } = await master.call("w", { worker, max: 2 });
  expect([...(await waiting).tasks, ...tasks].map(({ payload }) => `${payload}`)).toEqual(["l1", "h1", "l2"]);
  await master.service.close();

  const figures = await (await startMaster(master.location)).service.figures(["high", "low"]);
  expect(figures.map(({ activity }) => activity.get("w").tasks)).toEqual([1, 2]);
});
