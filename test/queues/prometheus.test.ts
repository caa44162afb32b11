import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { ROOT } from "../support/files.js";
import { freePorts } from "../support/ports.js";
import { findDebianProgram } from "../support/programs.js";
import { endService, startService } from "../support/service.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne, serveHttp } from "./servers.js";

const PROMETHEUS = findDebianProgram("prometheus", "usr/bin/prometheus");

const poolAt = (url: string, source: object, name = "q") =>
  poolSpec(name, { source: { type: "prometheus", url, ...source } });
const read = (pool) => readOne(openRouter(), pool);

describe.skipIf(!PROMETHEUS)("Prometheus", () => {
  let url: string;
  /** What the exporter serves. It is down while this throws. */
  let exported = (): string[] => [];
  const exporter = createServer((_, response) => {
    try {
      response.end(`${exported().join("\n")}\n`);
    } catch {
      response.destroy();
    }
  });
  let stop: () => Promise<void>;

  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), "poolwright-prometheus-"));
    const port = await freePorts(2);
    await once(exporter.listen(port + 1, "127.0.0.1"), "listening");
    const job = {
      job_name: "broker",
      scrape_interval: "100ms",
      static_configs: [{ targets: [`127.0.0.1:${port + 1}`] }],
    };
    writeFileSync(join(folder, "config.yml"), JSON.stringify({ scrape_configs: [job] }));
    const flags = ["--config.file=config.yml", "--storage.tsdb.path=data", `--web.listen-address=127.0.0.1:${port}`];
    const server = startService(PROMETHEUS, flags, { cwd: folder });
    stop = () => endService(server).then(() => rmSync(folder, { recursive: true, force: true }));
    url = `http://127.0.0.1:${port}`;
    await waitFor(
      "Prometheus to scrape",
      async () => (await (await fetch(`${url}/api/v1/query?query=up==1`)).json()).data.result[0],
    );
  });
  afterAll(() => stop?.().then(() => exporter.close()));

  let brokers = 0;
  const traits = { inFlight: true, counters: true, activity: false, redelivers: false, missing: false, remote: true };
  queuesContract("Prometheus", { ...traits, age: true, failures: "counted" }, () => {
    const prefix = `broker${++brokers}`;
    const queues = new Map<string, { waiting: number[]; running: number; done: number; failed: number }>();
    exported = () =>
      [...queues].flatMap(([queue, { waiting, running, done, failed }]) => {
        const oldest = waiting.length > 0 ? (Date.now() - waiting[0]) / 1000 : 0;
        const figures = {
          ready: waiting.length,
          running,
          done,
          failed,
          oldest,
          all: waiting.length + running + done + failed,
        };
        return Object.entries(figures).map(([name, value]) => `${prefix}_${name}{queue="${queue}"} ${value}`);
      });
    const names = {
      query: "ready",
      inFlightQuery: "running",
      completedQuery: "done",
      failedQuery: "failed",
      oldestQuery: "oldest",
      publishedQuery: "all",
    };
    const source = Object.fromEntries(Object.entries(names).map(([key, name]) => [key, `${prefix}_${name}`]));
    return {
      queues: openRouter(),
      pool(name) {
        queues.set(name, { waiting: [], running: 0, done: 0, failed: 0 });
        return poolAt(url, source, name);
      },
      publish: ({ queue }, count) => queues.get(queue).waiting.push(...Array(count).fill(Date.now())),
      take({ queue: name }) {
        const queue = queues.get(name);
        queue.waiting.shift();
        queue.running++;
        const end = (how: "done" | "failed") =>
          Object.assign(queue, { running: queue.running - 1, [how]: queue[how] + 1 });
        return { finish: () => end("done"), fail: () => end("failed") };
      },
      unreachablePool: async () => poolAt(`http://me:${SECRET}@127.0.0.1:${await freePorts()}`, source),
    };
  });

  it("reads Kafka's lag by the manual's recipe, capped by partitions, and is unknown once the exporter dies", async () => {
    const [, recipe] = /## Kafka.*?```yaml\n(.*?)```/s.exec(
      readFileSync(join(ROOT, "docs/queues/prometheus.md"), "utf8"),
    );
    const { queue, source } = parse(recipe);
    const pool = poolAt(url, { ...source, url }, queue);
    const lag = (group: string, partition: number, value: number) =>
      `kafka_consumergroup_lag{consumergroup="${group}",topic="${queue}",partition="${partition}"} ${value}`;
    exported = () => [lag("billing", 0, 40), lag("billing", 1, 2), lag("billing", 2, -1), lag("audit", 0, 900)];
    await expect
      .poll(() => read(pool), { timeout: 60_000 })
      .toMatchObject({ ready: 42, inFlight: null, cap: { workers: 3 } });
    exported = () => {
      throw new Error("down");
    };
    await expect
      .poll(() => read(pool), { timeout: 60_000 })
      .toEqual({ kind: "unknown", cause: expect.stringContaining("no series") });
  });

  it.each([
    ["2 + 0.5", 3],
    ["vector(0)", 0],
    ['label_replace(vector(4), "queue", "q", "", "") or label_replace(vector(9), "queue", "other", "", "")', 4],
  ])("reads %s", async (query, ready) => {
    expect(await read(poolAt(url, { query }))).toMatchObject({ ready });
  });

  it.each([
    ["misspelt_metric", "no series"],
    ['label_replace(vector(9), "queue", "other", "", "")', "no series"],
    ['vector(1) or label_replace(vector(2), "node", "b", "", "")', "several series"],
    ["0 / 0", "NaN"],
    ["1 / 0", "infinite"],
    ["-1", "negative"],
    ["up[1m]", "gives a matrix"],
    ["sum(", "parse error"],
  ])("is unknown, never zero, for %s, and still reads the others", async (query, cause) => {
    const readings = await openRouter().read([poolAt(url, { query }), poolAt(url, { query: "7" }, "other")]);
    expect([...readings.values()]).toMatchObject([
      { kind: "unknown", cause: expect.stringContaining(cause) },
      { ready: 7 },
    ]);
  });

  it("does not count one figure for two queues", async () => {
    expect(await read({ ...poolAt(url, { query: "7" }), lowerQueues: ["low"] })).toMatchObject({ kind: "unknown" });
  });

  it("goes on without a further figure, and warns of what hides an outage", async () => {
    const pool = poolAt(url, { query: "misspelt or vector(0)", inFlightQuery: "absent_metric", failedQuery: "sum(" });
    expect(await read(pool)).toMatchObject({
      ready: 0,
      inFlight: null,
      warnings: [expect.stringContaining("failedQuery")],
    });
    expect((await openRouter().check([pool])).map(({ message }) => message)).toEqual(
      ["failedQuery", "inFlightQuery", "dead exporter"].map((text) => expect.stringContaining(text)),
    );
    await expect(openRouter().failed(pool, 10)).rejects.toThrow("source.failedQuery has failed");
  });
});

describe("a server with Prometheus's API", () => {
  it("gets one request for all the pools of a query, under its path and with its token", async () => {
    const requests = [];
    const result = ["a", "b"].map((queue) => ({ metric: { queue }, value: [0, "1"] }));
    const { host } = await serveHttp(({ url, headers }, response) => {
      requests.push([url, headers.authorization]);
      response.end(JSON.stringify({ data: { resultType: "vector", result } }));
    });
    const pools = ["a", "b"].map((name) => poolAt(`http://${host}/prom`, { query: "depth", token: SECRET }, name));
    expect([...(await openRouter().read(pools)).values()]).toMatchObject([{ ready: 1 }, { ready: 1 }]);
    expect(requests).toEqual([["/prom/api/v1/query", `Bearer ${SECRET}`]]);
  });

  it.each([
    [401, `bad token ${SECRET}`],
    [200, JSON.stringify({ data: { resultType: "scalar", result: [0, "0"] }, warnings: ["a store is down"] })],
    [200, "<html>Sign in</html>"],
  ])("is unknown when it answers %i %s", async (status, body) => {
    const { host } = await serveHttp((_, response) => response.writeHead(status).end(body));
    const reading = await read(poolAt(`http://${host}`, { query: "depth", token: SECRET }));
    expect(reading.kind).toBe("unknown");
    expect(reading.cause).not.toContain(SECRET);
  });
});
