import { describe, expect, it } from "vitest";
import { commandHandler } from "../../src/worker/command-handler.js";
import { linesOf } from "../batch/support.js";
import { SECRET } from "../contracts/queues.js";
import { relayTo } from "../queues/servers.js";
import { startCli } from "../support/cli.js";
import { tempFolder } from "../support/files.js";
import type { RabbitMq } from "../support/rabbitmq.js";
import { waitFor } from "../support/wait.js";
import { captureWarnings, heldAttempts, startWorker } from "./in-process.js";

/** Run by the RabbitMQ source's test file, which has a broker: one takes ten seconds to start. */
export function rabbitMqWorkerTests(broker: () => RabbitMq) {
  const envFor = (queue, AMQP_URL = broker().amqpUrl) => ({
    POOLWRIGHT_QUEUE_TYPE: "rabbitmq",
    POOLWRIGHT_QUEUE: queue,
    POOLWRIGHT_WORKER_ID: "w1",
    AMQP_URL,
  });
  const stateOf = (queue) => broker().withChannel((channel) => channel.checkQueue(queue));
  const drain = (queue) =>
    broker().withChannel(async (channel) => {
      const next = () => channel.get(queue, { noAck: true });
      const messages = [];
      for (let message = await next(); message; message = await next()) messages.push(message);
      return messages.map(({ content, fields, properties }) => ({ text: `${content}`, ...fields, ...properties }));
    });

  describe("a worker", () => {
    it("finishes its tasks after a pill, and touches no other", async () => {
      await broker().publish("drained", ["1", "2", "3"]);
      const { attempts, handler } = heldAttempts();
      const worker = startWorker(handler, { ...envFor("drained"), POOLWRIGHT_CONCURRENCY: "2" });
      await waitFor("two attempts", () => attempts.length === 2);
      attempts[0].finish();
      const ended = worker.pill();
      await waitFor("the consumer to go", async () => (await stateOf("drained")).consumerCount === 0);
      attempts[1].finish();
      await ended;
      expect(attempts.map(({ text, signal }) => [text, signal.aborted])).toEqual([
        ["1", false],
        ["2", false],
      ]);
      expect(await drain("drained")).toMatchObject([{ text: "3", redelivered: false }]);
    });

    it("runs each task once while workers come and go", async () => {
      const payloads = Array.from({ length: 300 }, (_, at) => `${at}`);
      await broker().publish("churn", payloads);
      const ran = [];
      while (ran.length < payloads.length) {
        const stopAt = Math.min(ran.length + 37, payloads.length);
        const handler = ({ payload }) => void (ran.push(`${payload}`) >= stopAt && worker.pill());
        const worker = startWorker(handler, envFor("churn"), { concurrency: 4 });
        await worker.ended;
      }
      expect(ran.sort()).toEqual(payloads.sort());
      expect(await drain("churn")).toEqual([]);
    });

    it("sends a command's output to the queue that the task names", async () => {
      await Promise.all([broker().publish("asked"), broker().publish("answers")]);
      const properties = { messageId: "m7", replyTo: "answers", correlationId: "c" };
      await broker().withChannel(async (channel) => channel.sendToQueue("asked", Buffer.from("x"), properties));
      const command = ["sh", "-c", 'echo "$(cat) $POOLWRIGHT_TASK_ID $POOLWRIGHT_ATTEMPT"'];
      const worker = startWorker(commandHandler(command, process.env), envFor("asked"));
      await waitFor("the answer", async () => (await stateOf("answers")).messageCount > 0);
      await worker.pill();
      expect(await drain("answers")).toMatchObject([{ text: "x m7 1\n", correlationId: "c" }]);
    });

    it("sets aside a task whose result the broker refuses, rather than lose both", async () => {
      captureWarnings();
      await Promise.all([broker().publish("unanswered"), broker().publish("unanswered.failed")]);
      await broker().withChannel(async (channel) => {
        await channel.assertQueue("full", { maxLength: 0, arguments: { "x-overflow": "reject-publish" } });
        channel.sendToQueue("unanswered", Buffer.from("x"), { replyTo: "full" });
      });
      const { attempts, handler } = heldAttempts();
      const worker = startWorker(handler, envFor("unanswered"));
      (await waitFor("an attempt", () => attempts[0])).finish("result");
      await worker.pill();
      expect(await drain("unanswered.failed")).toMatchObject([
        { text: "x", headers: { "x-poolwright-error": expect.stringContaining('a result to the queue "full"') } },
      ]);
    });

    it("sets aside a task that fails every attempt, and goes on", async () => {
      captureWarnings();
      await broker().publish("poisoned", ["bad", "good"]);
      const tried = [];
      const handler = ({ payload, attempt }) => {
        tried.push(`${payload} ${attempt}`);
        if (`${payload}` === "bad") throw new Error("cannot parse");
      };
      const worker = startWorker(handler, envFor("poisoned"), { maxAttempts: 2 });
      await waitFor("the good task", () => tried.length === 3);
      await worker.pill();
      expect(tried).toEqual(["bad 1", "bad 2", "good 1"]);
      expect(await drain("poisoned")).toEqual([]);
      expect(await drain("poisoned.failed")).toMatchObject([
        { text: "bad", headers: { "x-poolwright-error": "cannot parse" } },
      ]);
    });

    it("sets aside one copy of a failed task that has a CC header", async () => {
      captureWarnings();
      await Promise.all([broker().publish("copied"), broker().publish("other")]);
      await broker().withChannel(async (channel) => channel.sendToQueue("copied", Buffer.from("x"), { CC: "other" }));
      const worker = startWorker(() => Promise.reject(new Error("no")), envFor("copied"), { maxAttempts: 1 });
      await broker().publish("copied.failed");
      await waitFor("it to be set aside", async () => (await stateOf("copied.failed")).messageCount > 0);
      await worker.pill();
      expect(await drain("copied.failed")).toMatchObject([{ headers: { "x-poolwright-cc": ["other"] } }]);
      expect([(await drain("copied")).length, (await drain("other")).length]).toEqual([0, 1]);
    });

    it.each([
      ["classic", 1, 3],
      ["classic", 8, 4],
      ["quorum", 8, 4],
    ])("sets aside only the task that kills it: %s queue, concurrency %i", async (type, concurrency, crashes) => {
      const [queue, cwd] = [`crashing-${type}-${concurrency}`, tempFolder()];
      await broker().withChannel(async (channel) => {
        await channel.assertQueue(queue, { arguments: { "x-queue-type": type } });
        for (const text of ["bad", ...Array(12).keys()]) channel.sendToQueue(queue, Buffer.from(`${text}`));
      });
      const script =
        'read -r task; [ "$task" = bad ] && kill -9 $PPID; sleep 0.05; case $task in [0-9]*) echo $task >> done; esac';
      const env = { ...envFor(queue), POOLWRIGHT_CONCURRENCY: `${concurrency}` };
      const start = () => startCli(["worker", "--", "sh", "-c", script], { cwd, env });
      for (let crash = 0; crash < crashes; crash++) expect(await start().exited).toBeNull();
      const last = start();
      await waitFor(
        "the rest",
        () => /is now in the queue/.test(last.output.stderr) && new Set(linesOf(cwd, "done")).size === 12,
      );
      last.child.kill("SIGTERM");
      expect(await last.exited).toBe(0);
      expect(await drain(`${queue}.failed`)).toMatchObject([
        { text: "bad", headers: { "x-poolwright-error": `its worker died ${crashes} times while it held the task` } },
      ]);
    });

    it.each([1, 3])("serves a list of queues in order, and holds no more than its %i slots", async (concurrency) => {
      const [high, low] = [`high-${concurrency}`, `low-${concurrency}`];
      const named = (prefix, count) => Array.from({ length: count }, (_, at) => `${prefix}${at}`);
      await Promise.all([broker().publish(high, named("h", 4)), broker().publish(low, named("l", 6))]);
      const { attempts, handler } = heldAttempts();
      const worker = startWorker(handler, { ...envFor(high), POOLWRIGHT_QUEUES: `${high},${low}` }, { concurrency });
      let finished = 0;
      async function runUntil(count) {
        await waitFor("full slots", () => attempts.length === finished + concurrency);
        if (attempts.length === count) return;
        attempts[finished++].finish();
        await runUntil(count);
      }
      await runUntil(6);
      expect((await stateOf(low)).messageCount).toBe(4);
      await broker().publish(high, ["urgent"]);
      await runUntil(11);
      for (const { finish } of attempts) finish();
      await waitFor("it to listen to both", async () => (await stateOf(high)).consumerCount === 1);
      await broker().publish(low, ["late"]);
      (await waitFor("the late task", () => attempts[11])).finish();
      await worker.pill();
      expect(attempts.map(({ text }) => text).join()).toBe("h0,h1,h2,h3,l0,l1,urgent,l2,l3,l4,l5,late");
      expect([await drain(high), await drain(low)]).toEqual([[], []]);
    });

    it("works on through a memory alarm, says what waits for its end, and obeys its pill", async () => {
      const warnings = captureWarnings();
      await Promise.all([broker().publish("alarmed", ["interrupted"]), broker().publish("alarmed-answers")]);
      await broker().withChannel(async (channel) => {
        await channel.get("alarmed");
        channel.sendToQueue("alarmed", Buffer.from("asked"), { replyTo: "alarmed-answers" });
        for (const text of ["bad", "plain"]) channel.sendToQueue("alarmed", Buffer.from(text));
      });
      await broker().raiseMemoryAlarm();
      await waitFor("the alarm", () =>
        broker()
          .api("GET", "health/checks/alarms")
          .then(
            () => false,
            () => true,
          ),
      );
      const ran = [];
      const handler = ({ payload }) => {
        ran.push(`${payload}`);
        if (`${payload}` === "bad") throw new Error("no");
      };
      const worker = startWorker(handler, envFor("alarmed"), { concurrency: 3, maxAttempts: 1 });
      await waitFor("every task to run", () => ran.length === 4);
      await worker.pill();
      expect(warnings).toContainEqual(expect.stringContaining("takes no messages (low on memory)"));
      expect((await drain("alarmed")).map(({ text }) => text)).toEqual(["asked", "bad"]);
    });

    it("ends, and loses no task, when it may not set one aside or its command does not exist", async () => {
      captureWarnings();
      await broker().publish("kept");
      await broker().withChannel(async (channel) => channel.sendToQueue("kept", Buffer.from("1"), { replyTo: "any" }));
      await broker().api("PUT", "users/reader", { password: "pw", tags: "" });
      await broker().api("PUT", "permissions/%2F/reader", { configure: "^$", write: "^$", read: ".*" });
      const env = envFor("kept", broker().amqpUrl.replace("guest:guest", "reader:pw"));
      const run = (program) => startWorker(commandHandler([program], process.env), env, { maxAttempts: 1 }).ended;
      await expect(run("false")).rejects.toThrow(/cannot move a failed task to the queue "kept.failed".*403/);
      await expect(run("true")).rejects.toThrow(/cannot move a failed task to the queue "kept.failed".*403/);
      await expect(run("no-such-program")).rejects.toThrow('cannot run "no-such-program": it was not found');
      expect(await drain("kept")).toMatchObject([{ text: "1" }]);
    });

    it("aborts its attempt when the connection breaks, and connects again", async () => {
      const warnings = captureWarnings();
      const relay = await relayTo(broker().amqpUrl);
      await broker().publish("cut", ["1"]);
      const { attempts, handler } = heldAttempts();
      const worker = startWorker(handler, envFor("cut", relay.url));
      await waitFor("an attempt", () => attempts.length === 1);
      relay.cut();
      await waitFor("another attempt", () => attempts.length === 2);
      attempts[1].finish();
      await worker.pill();
      expect(attempts.map(({ attempt, signal }) => [attempt, signal.aborted])).toEqual([
        [1, true],
        [2, false],
      ]);
      expect(attempts[1].key).toBe(attempts[0].key);
      expect(warnings).toEqual([expect.stringContaining("connecting again"), expect.stringContaining("is back")]);
      expect(await drain("cut")).toEqual([]);
    });

    it.each([
      ["password", (url) => url.replace(":guest", `:${SECRET}`), /Login was refused/],
      ["virtual host", (url) => `${url}/typo`, /refused the virtual host/],
      ["queue", (url) => url, /no queue 'absent'/],
    ])("ends with the cause when its %s is wrong, and keeps no connection", async (_, urlFrom, cause) => {
      const relay = await relayTo(broker().amqpUrl);
      const { message } = await startWorker(() => {}, envFor("absent", urlFrom(relay.url))).ended.catch(
        (error) => error,
      );
      expect(message).toMatch(cause);
      expect(message).not.toContain(SECRET);
      await waitFor("connections to close", () => relay.sockets.size === 0);
    });
  });
}
