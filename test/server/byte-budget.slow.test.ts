import { EventEmitter } from "node:events";
import { expect, it, onTestFinished, vi } from "vitest";
import { publishAll } from "../../src/cli/publisher.js";
import { DaemonClient } from "../../src/http/daemon-client.js";
import { createApp } from "../../src/server/app.js";
import { ByteBudget } from "../../src/server/byte-budget.js";
import { Refusal } from "../../src/server/refusal.js";
import { startWorker } from "../worker/in-process.js";
import { startTaskService } from "../worker/service.js";

const MB = 1024 * 1024;

function start() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const budget = new ByteBudget(4 * MB);
  const requests = [];
  return {
    ask(bytes: number) {
      const request = { raw: new EventEmitter(), state: "waiting" };
      budget.reserve(bytes, request).then(
        (shrink) => Object.assign(request, { shrink, state: "in" }),
        ({ statusCode }) => Object.assign(request, { state: statusCode }),
      );
      requests.push(request);
      return request;
    },
    async statesAfter(ms = 0) {
      await vi.advanceTimersByTimeAsync(ms);
      return requests.map(({ state }) => state).join();
    },
  };
}

it("admits large requests in order as room is freed, and small ones at once", async () => {
  const { ask, statesAfter } = start();
  const [first, second] = [3 * MB, 9 * MB, MB, 100].map(ask);
  expect(await statesAfter()).toBe("in,waiting,waiting,in");
  first.raw.emit("close");
  expect(await statesAfter()).toBe("in,in,waiting,in");
  second.shrink(3 * MB);
  expect(await statesAfter()).toBe("in,in,in,in");
});

it("is not held up for long by a peer that stalls, and tells those who have waited long to come again", async () => {
  const { ask, statesAfter } = start();
  ask(4 * MB);
  await statesAfter(1000);
  for (const _ of [1, 2]) ask(4 * MB);
  expect(await statesAfter(10_000)).toBe("in,in,503");
});

it("is waited out by publish, which gives up at once on any other refusal", async () => {
  const app = createApp({ host: "127.0.0.1", credentials: undefined });
  onTestFinished(() => app.close());
  const refusals = [new Refusal(503, "busy", { busy: true }), undefined, new Refusal(503, "the store is down")];
  app.post("/v1/tasks", async () => {
    const refusal = refusals.shift();
    return refusal ? Promise.reject(refusal) : {};
  });
  const daemon = new DaemonClient([await app.listen({ host: "127.0.0.1", port: 0 })]);
  onTestFinished(() => daemon.close());
  const publish = () => publishAll(daemon, { pool: "a", payloads: [Buffer.from("x")], count: 1 });
  expect(await publish()).toBe(1);
  await expect(publish()).rejects.toThrow("the store is down");
});

it("lets more large tasks and results through the daemon than fit at once", async () => {
  const service = await startTaskService();
  const payloads = [1, 2, 3].map((byte) => Buffer.alloc(19 * MB + byte, byte));
  await service.publish(...payloads);
  startWorker(({ payload }) => payload, service.env(), { concurrency: 3 });
  for (const [at, payload] of payloads.entries())
    expect((await service.ending(at + 1)).result.equals(payload)).toBe(true);
});
