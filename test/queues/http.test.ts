import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { freePorts } from "../support/ports.js";
import { openRouter, readOne, serveHttp } from "./servers.js";

const poolAt = (url: string, name = "ocr") => poolSpec(name, { source: { type: "http", url } });

async function serveJson(answer: () => unknown) {
  const { host } = await serveHttp((_, response) => response.end(JSON.stringify(answer())));
  return `http://${host}/queues`;
}

const traits = { inFlight: true, counters: true, activity: true, redelivers: false, missing: true, remote: true };
queuesContract("an HTTP service", traits, async () => {
  const queues = [];
  const url = await serveJson(() => ({ version: 1, queues }));
  const queueOf = (pool) => queues.find(({ name }) => name === pool.queue);
  return {
    queues: openRouter(),
    pool(name) {
      queues.push({ name, ready: 0, inFlight: 0, published: 0, completed: 0, workers: [] });
      return poolAt(url, name);
    },
    publish(pool, count) {
      queueOf(pool).ready += count;
      queueOf(pool).published += count;
    },
    take(pool, id) {
      const [queue, worker] = [queueOf(pool), { id, tasks: 1 }];
      queue.ready--;
      queue.inFlight++;
      queue.workers.push(worker);
      return { finish: () => [queue.inFlight--, queue.completed++, worker.tasks--] };
    },
    missingPool: () => poolAt(url, "constructor"),
    unreachablePool: async () => poolAt(`http://me:${SECRET}@127.0.0.1:${await freePorts()}/q?token=${SECRET}`),
  };
});

describe("an HTTP service", () => {
  it("gets one request for all pools, with the URL's credentials and query", async () => {
    const requests = [];
    const { host } = await serveHttp(({ url, headers }, response) => {
      requests.push([url, atob(headers.authorization.slice("Basic ".length))]);
      response.end('{"queues":[]}');
    });
    const path = "/v1/a%20b?key=x%26y&queue=a&queue=b&all";
    await openRouter().read(["a", "b", "c"].map((name) => poolAt(`http://me:p%40ss@${host}${path}`, name)));
    expect(requests).toEqual([[path, "me:p@ss"]]);
  });

  it("is believed to redeliver only where it says so, and may leave out all but the ready count", async () => {
    const queues = [
      { name: "safe", ready: 1, inFlight: 0, redelivers: true },
      { name: "bare", ready: 2, inFlight: null, workers: null, colour: "red" },
    ];
    const url = await serveJson(() => ({ queues }));
    const [router, safe, bare] = [openRouter(), poolAt(url, "safe"), poolAt(url, "bare")];
    expect((await router.read([safe, bare])).get("bare")).toEqual({ kind: "known", ready: 2, inFlight: null });
    expect([router.redelivers(safe), router.redelivers(bare)]).toEqual([true, false]);
    expect(await router.check([safe, bare])).toEqual([
      { severity: "warning", message: expect.stringMatching(/^pool bare: .*no "inFlight"/) },
    ]);
  });

  it.each([-1, 1.5, "3", null, 1e30])("has only that queue read as unknown when a count is %j", async (ready) => {
    const url = await serveJson(() => ({
      queues: [
        { name: "bad", ready },
        { name: "good", ready: 4 },
      ],
    }));
    const readings = await openRouter().read([poolAt(url, "bad"), poolAt(url, "good")]);
    expect(readings.get("bad")).toEqual({ kind: "unknown", cause: expect.stringMatching(/"bad".*\(ready: /) });
    expect(readings.get("good")).toMatchObject({ ready: 4 });
  });

  it.each([
    ["a later version", { version: 2, queues: [] }, /version/],
    [
      "a queue listed twice",
      {
        queues: [
          { name: "ocr", ready: 0 },
          { name: "ocr", ready: 9 },
        ],
      },
      /twice/,
    ],
  ])("is not believed with %s", async (_, answer, cause) => {
    const reading = await readOne(openRouter(), poolAt(await serveJson(() => answer)));
    expect(reading).toEqual({ kind: "unknown", cause: expect.stringMatching(cause) });
  });

  it("does not get its error page, which may echo a token, into a message", async () => {
    const { host } = await serveHttp(({ url }, response) => response.writeHead(403).end(`denied: ${url}`));
    expect(await readOne(openRouter(), poolAt(`http://${host}/q?token=${SECRET}`))).toEqual({
      kind: "unknown",
      cause: `the queue service at http://${host}/q answered 403: it refused the credentials`,
    });
  });

  it("gives a count only where it stated one, whatever else it says", async () => {
    let row: Record<string, unknown>;
    const [router, pool] = [openRouter(), poolAt(await serveJson(() => ({ queues: [{ ...row, name: "ocr" }] })))];
    const value = fc.oneof(fc.nat(), fc.jsonValue({ maxDepth: 2 }));
    const rows = fc.record({ ready: value, inFlight: value, workers: fc.jsonValue() }, { requiredKeys: [] });
    const property = fc.asyncProperty(rows, async (drawn) => {
      row = drawn;
      const reading = await readOne(router, pool);
      if (reading.kind === "known")
        expect([reading.ready, reading.inFlight]).toEqual([row.ready, row.inFlight ?? null]);
      else expect(reading).toEqual({ kind: "unknown", cause: expect.stringContaining("cannot be read") });
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
