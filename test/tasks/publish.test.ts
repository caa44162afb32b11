import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, it, onTestFinished, vi } from "vitest";
import { publishAll } from "../../src/cli/publisher.js";
import { DaemonClient } from "../../src/http/daemon-client.js";
import { taskLines } from "../../src/tasks/input/lines.js";
import { publishOnce } from "../../src/tasks/publish-once.js";
import { captureWarnings } from "../worker/in-process.js";
import { startTaskService } from "../worker/service.js";
import { collected, POOL, startMaster, streamOf } from "./support.js";

/** A way to the service that drops the answers to some requests, as a daemon does that is killed after its commit. */
async function losingAnswers(url: string, loses: (request: number) => boolean) {
  let requests = 0;
  const server = createServer(async (request, response) => {
    const headers = { "content-type": "application/json", "idempotency-key": `${request.headers["idempotency-key"]}` };
    const answer = await fetch(url + request.url, {
      method: "POST",
      headers,
      body: Buffer.concat(await request.toArray()),
    });
    if (loses(++requests)) response.destroy();
    else response.writeHead(answer.status).end(await answer.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = new DaemonClient([`http://127.0.0.1:${(server.address() as AddressInfo).port}`]);
  onTestFinished(() => {
    client.close();
    server.close();
  });
  return client;
}

const PUBLICATION = { pool: "pool", payloads: [Buffer.from("x")], count: 2500 };
const readyIn = async ({ tasks }) => (await tasks.figures(["pool"]))[0].ready;

it("repeats a request whose answer was lost, and publishes no task twice", async () => {
  captureWarnings();
  const service = await startTaskService();
  expect(await publishAll(await losingAnswers(service.url, (request) => request === 2), PUBLICATION)).toBe(2500);
  expect(await readyIn(service)).toBe(2500);
});

it("says what is in doubt when the daemon stays away, and gives the key that publishes the rest", async () => {
  captureWarnings();
  const service = await startTaskService();
  const now = performance.now.bind(performance);
  let skippedMs = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + skippedMs);
  onTestFinished(() => clock.mockRestore());
  const away = await losingAnswers(service.url, (request) => {
    skippedMs = request > 2 ? 60_000 : 0;
    return request > 1;
  });
  const { message } = await publishAll(away, PUBLICATION).catch((error) => error);
  expect(message).toContain("The first 1000 tasks had been published. The next 1000 tasks may have been published.");
  expect(await readyIn(service)).toBe(2000);
  await publishAll(await losingAnswers(service.url, () => false), {
    ...PUBLICATION,
    key: /--key (\w+)/.exec(message)[1],
  });
  expect(await readyIn(service)).toBe(2500);
});

it("knows a key at once and after a restart, and refuses it for other tasks", async () => {
  const first = await startMaster();
  const publish = async (master, text: string, key: string) =>
    publishOnce(await master.session(), POOL, [Buffer.from(text)], key);
  expect(await Promise.all([publish(first, "a", "k"), publish(first, "a", "k")])).toEqual([1, 1]);
  await first.service.close();
  const second = await startMaster(first.location);
  expect([await publish(second, "a", "other"), await publish(second, "a", "k")]).toEqual([2, 1]);
  await expect(publish(second, "b", "k")).rejects.toThrow('the key "k" has been used for other tasks');
});

it("takes a task from each line byte for byte, and refuses a file that it would misread", async () => {
  const linesOf = async (bytes: Buffer) =>
    (await collected(taskLines(streamOf(bytes)))).map((line) => line.toString("latin1"));
  const text = "\xef\xbb\xbfa\rb\r\n \n\xff c ";
  expect(await linesOf(Buffer.from(text, "latin1"))).toEqual(["a\rb", "\xff c "]);
  await expect(linesOf(Buffer.from("a\rb\r"))).rejects.toThrow("its lines end with CR");
  const utf16 = () => Buffer.from("\uFEFFa\r\nb\r\n", "utf16le");
  for (const bytes of [utf16(), utf16().swap16()]) await expect(linesOf(bytes)).rejects.toThrow("it is UTF-16");
});
