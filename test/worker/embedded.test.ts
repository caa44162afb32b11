import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/protocol/worker.js";
import { EmbeddedConsumer } from "../../src/worker/embedded.js";
import { Intake } from "../../src/worker/intake.js";
import { serveHttp } from "../queues/servers.js";
import { freePorts } from "../support/ports.js";
import { waitFor } from "../support/wait.js";
import { captureWarnings, heldAttempts, startWorker } from "./in-process.js";
import { startTaskService } from "./service.js";

const done = (result: string | Buffer) => ({ state: "done", result: Buffer.from(result) });

async function busyOn(service, env = {}) {
  const warnings = captureWarnings();
  const { attempts, handler } = heldAttempts();
  const worker = startWorker(handler, { ...service.env(), ...env });
  await waitFor("an attempt", () => attempts.length > 0);
  return { service, worker, attempts, warnings };
}

async function busyWorker(payloads: string[], env = {}) {
  const service = await startTaskService();
  await service.publish(...payloads);
  return busyOn(service, env);
}

async function workerInBatch() {
  const service = await startTaskService();
  const cancel = await service.submit("a");
  return { ...(await busyOn(service)), cancel };
}

describe("a worker of the embedded service", () => {
  it("passes bytes through unchanged, with one request a task", async () => {
    const service = await startTaskService();
    const payloads = [Buffer.from([0, 255, 13, 10]), Buffer.alloc(0), Buffer.alloc(3_000_000, 7)];
    await service.publish(...payloads);
    const worker = startWorker(({ payload }) => payload, service.env());
    for (const [at, payload] of payloads.entries())
      expect((await service.ending(at + 1)).result.equals(payload)).toBe(true);
    await worker.pill();
    expect(service.traffic.routes.filter((route) => route === "lease").length).toBeLessThanOrEqual(payloads.length + 2);
  });

  it("fills its slots, and after a pill finishes those tasks and takes no other", async () => {
    const { service, worker, attempts } = await busyWorker(["a", "b", "c"], { POOLWRIGHT_CONCURRENCY: "2" });
    await waitFor("two attempts", () => attempts.length === 2);
    const ended = worker.pill();
    for (const { finish, text } of attempts) finish(text.toUpperCase());
    await ended;
    expect(await Promise.all([1, 2, 3].map(service.outcome))).toEqual([done("A"), done("B"), { state: "ready" }]);
    expect(attempts.map(({ signal }) => signal.aborted)).toEqual([false, false]);
  });

  it("hands back a task that crosses its pill", async () => {
    const service = await startTaskService();
    const { attempts, handler } = heldAttempts();
    const worker = startWorker(handler, service.env());
    await waitFor("it to wait for a task", async () => [...(await service.tasks.session()).leases.groups()].length > 0);
    await Promise.all([service.publish("a"), worker.pill()]);
    expect([attempts, await service.outcome(1)]).toEqual([[], { state: "ready" }]);
  });

  it("reports a failure, and gives every attempt the same key", async () => {
    const { service, attempts } = await busyWorker(["a"]);
    for (const at of [0, 1, 2]) (await waitFor("an attempt", () => attempts[at])).fail(new Error(`no ${at}`));
    expect(await service.ending(1)).toEqual({ state: "failed", error: expect.stringContaining("no 2") });
    expect(attempts.map(({ id, attempt }) => `${id}/${attempt}`)).toEqual(["1/1", "1/2", "1/3"]);
    expect(new Set(attempts.map(({ key }) => key)).size).toBe(1);
  });

  it("fails an attempt whose result is too large, and ends on a result of the wrong type", async () => {
    const { service, worker, attempts, warnings } = await busyWorker(["a"]);
    attempts[0].finish(Buffer.alloc(LIMITS.bytes + 1));
    (await waitFor("an attempt", () => attempts[1])).finish({ total: 1 });
    await expect(worker.ended).rejects.toThrow("a handler must return a string, bytes or nothing");
    expect(warnings).toEqual([expect.stringContaining("larger than 32 MB")]);
    expect(await service.outcome(1)).toEqual({ state: "ready" });
  });

  it("aborts an attempt that has lost, and goes on", async () => {
    const { service, attempts, cancel } = await workerInBatch();
    await cancel();
    await waitFor("the abort", () => attempts[0].signal.aborted);
    await service.publish("b");
    expect(await waitFor("the next attempt", () => attempts[1])).toMatchObject({ text: "b" });
    attempts[1].finish();
  });

  it("ends when a handler ignores its abort", async () => {
    const [service, intake] = [await startTaskService(), new Intake()];
    const cancel = await service.submit("a");
    const hang = () => cancel().then(() => new Promise(() => {}));
    await new EmbeddedConsumer(hang, intake, { env: service.env(), concurrency: 1, abortGraceMs: 20 }).run();
    expect(() => intake.throwIfFailed()).toThrow("task 1 still runs 20ms after its signal aborted");
  });

  it("keeps its result while the daemon is away, pill or not, and says so once", async () => {
    const { service, worker, attempts, warnings } = await busyWorker(["a"]);
    Object.assign(service.traffic, { isAway: true, routes: [] });
    const ended = worker.pill();
    attempts[0].finish("kept");
    await waitFor("retries", () => service.traffic.routes.length >= 4);
    service.traffic.isAway = false;
    await ended;
    expect(await service.outcome(1)).toEqual(done("kept"));
    expect(warnings).toEqual([expect.stringContaining("trying again"), expect.stringContaining("is back")]);
  });

  it("finds the leader past a dead daemon, a standby and a proxy's page, and stays with it", async () => {
    const service = await startTaskService();
    let asked = 0;
    const standby = await serveHttp((_, response) => response.writeHead(503).end(`${asked++}`));
    const proxy = await serveHttp((_, response) => response.end("<html>"));
    const urls = [`127.0.0.1:${await freePorts()}`, standby.host, proxy.host].map((host) => `http://${host}`);
    await service.publish("a", "b");
    startWorker(() => "ok", { ...service.env(), POOLWRIGHT_URLS: [...urls, service.url].join(", ") });
    expect([await service.ending(2), asked]).toEqual([done("ok"), 1]);
  });

  it.each([
    [{ POOLWRIGHT_TOKEN: "forged" }, /answered 401/],
    [{ POOLWRIGHT_URL: "" }, /POOLWRIGHT_URL is not set/],
    [{ POOLWRIGHT_URL: "daemon:80" }, /http or https/],
    [{ POOLWRIGHT_CONCURRENCY: "0" }, /concurrency must be a whole number/],
    [{ POOLWRIGHT_QUEUE_TYPE: "redis" }, /not redis/],
    [{ POOLWRIGHT_QUEUE_TYPE: "rabbitmq", POOLWRIGHT_QUEUE: "q" }, /needs AMQP_URL/],
  ])("ends with the cause, given %j", async (env, cause) => {
    const service = await startTaskService();
    await expect(startWorker(() => {}, { ...service.env(), ...env }).ended).rejects.toThrow(cause);
  });
});

describe("once", () => {
  it("skips what an earlier attempt did, and repeats only the effect that threw", async () => {
    captureWarnings();
    const service = await startTaskService();
    await service.publish("a");
    const sent = [];
    startWorker(async ({ once, attempt }) => {
      const acted = [];
      for (const letter of ["x", "y", "z"]) {
        const send = () => (letter === "y" && attempt === 1 ? Promise.reject(new Error("jam")) : sent.push(letter));
        acted.push(await once(letter, send));
      }
      return acted.join();
    }, service.env());
    expect([await service.ending(1), sent]).toEqual([done("false,true,true"), ["x", "y", "z"]]);
  });

  it("does not act for an attempt that is over, or without a key", async () => {
    const { attempts, cancel } = await workerInBatch();
    const act = () => expect.unreachable();
    await expect(attempts[0].once("", act)).rejects.toThrow("1 to 512 characters");
    await cancel();
    await expect(attempts[0].once("x", act)).rejects.toThrow("this attempt is over");
  });
});

describe("a worker that fetches its pill", () => {
  const FETCH = { POOLWRIGHT_PILL: "fetch" };

  it("asks before every task, reports that it has drained, and idles until it is told to end", async () => {
    const { service, worker, attempts } = await busyWorker(["a", "b"], FETCH);
    service.pilled.add("w1");
    attempts[0].finish("A");
    await waitFor("the report", () => service.drained.has("w1"));
    expect([await service.outcome(1), await service.outcome(2), attempts.length]).toEqual([
      done("A"),
      { state: "ready" },
      1,
    ]);
    expect(await Promise.race([worker.ended, service.outcome(1).then(() => "idling")])).toBe("idling");
    await worker.pill();
  });

  it("finds it while idle, and before its first lease when it has been restarted", async () => {
    const service = await startTaskService();
    startWorker(() => {}, { ...service.env(), ...FETCH });
    await waitFor("a lease", () => service.traffic.routes.includes("lease"));
    service.pilled.add("w1").add("w2");
    await waitFor("the report", () => service.drained.has("w1"));
    service.traffic.routes = [];
    startWorker(() => {}, { ...service.env("w2"), ...FETCH });
    await waitFor("the report", () => service.drained.has("w2"));
    expect(service.traffic.routes).not.toContain("lease");
  });

  it("does not take an unreachable daemon for a pill", async () => {
    const warnings = captureWarnings();
    const service = await startTaskService();
    await service.publish("a");
    service.traffic.isAway = true;
    startWorker(() => "ok", { ...service.env(), ...FETCH });
    await waitFor("a lease", () => service.traffic.routes.includes("lease"));
    service.traffic.isAway = false;
    expect([await service.ending(1), service.drained.size]).toEqual([done("ok"), 0]);
    expect(warnings[0]).toContain("cannot ask for the pill, so work goes on");
  });
});
