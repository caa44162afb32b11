import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { QUEUE_BACKENDS } from "../../src/config/pools/queue-source.js";
import { readWorkerFile } from "../../src/config/pools/worker-file.js";
import { loadSettings } from "../../src/config/settings/settings.js";
import { tempFolder } from "../support/files.js";

const REDIS = ["queues.type=redis", "queues.url=redis://127.0.0.1:1", "queues.kind=celery"];

function read(lines: string, set: string[] = []) {
  const folder = tempFolder({ "ocr/worker.yml": `command: work\ncpu: 1\nmemory: 1GB\n${lines}` });
  return readWorkerFile(join(folder, "ocr/worker.yml"), loadSettings({ set }));
}

describe("queue", () => {
  it.each(["[high, low]", "high,low", "high, low,", "\n  - high\n  - low"])("is a list as %j", (text) => {
    expect(read(`queue: ${text}`).spec).toMatchObject({ queue: "high", lowerQueues: ["low"] });
  });

  it("may have a comma in a lone name that is written as a list", () => {
    expect(read('queue: ["a,b"]').spec).toMatchObject({ queue: "a,b", lowerQueues: undefined });
  });

  it("rolls the workers when a queue is added, and not when one is written as a list", () => {
    const [plain, one, two] = ["ocr", "[ocr]", "[ocr, low]"].map((text) => read(`queue: ${text}`).spec.launchRevision);
    expect([one === plain, two === plain]).toEqual([true, false]);
  });

  it.each([
    ["queue: []", "queue: must name a queue"],
    ["queue: [a, a]", 'names "a" twice'],
    ['queue: ["a,b", c]', "must not have a comma"],
    ["queue: { a: 1 }", "must be a queue's name, or a list of names"],
    ["deadLetterQueue: ocr", "must not be a queue that the pool serves"],
  ])("refuses %j", (text, message) => expect(() => read(text)).toThrow(message));
});

describe("a source's keys", () => {
  it("are the same as settings and under source, where lists may be YAML's", () => {
    const fromSettings = read("", [...REDIS, "queues.priority-steps=0, 1,2", "queues.separator=:"]).spec.source;
    expect(fromSettings).toMatchObject({ prioritySteps: [0, 1, 2], separator: ":" });
    expect(read('source: { prioritySteps: [0, 1, 2], separator: ":" }', REDIS).spec.source).toEqual(fromSettings);
  });

  it("get a warning where the type or the kind ignores them", () => {
    expect(read("source: { vhost: v, group: g, prefix: p }", REDIS).warnings).toEqual([
      expect.stringMatching(/source\.vhost: is ignored, because the source is redis of kind celery$/),
      expect.stringMatching(/source\.group: is ignored/),
    ]);
    expect(read("source: { kind: list }").warnings).toEqual([expect.stringContaining("the source is embedded")]);
    expect(loadSettings({ set: [...REDIS, "queues.vhost=v"] }).warnings).toEqual([
      expect.stringContaining("queues.vhost is ignored, because queues.type is redis"),
    ]);
  });

  it.each([
    ["{ cluster: true, sentinelMaster: m }", "source.cluster: cannot be used with a Sentinel master"],
    ['{ cluster: true, url: "redis://h/2" }', "source.url: must name no database"],
    ["{ hosts: [h] }", "source.hosts: needs Sentinel or Redis Cluster"],
    ["{ prioritySteps: [0, x] }", "source.prioritySteps"],
  ])("are refused as %s", (text, message) => expect(() => read(`source: ${text}`, REDIS)).toThrow(message));

  it("give a pool its own kind or query in place of either in the settings, and refuse both together", () => {
    const postgres = ["queues.type=postgres", "queues.url=postgres://127.0.0.1:1/jobs"];
    const layoutOf = (own: string, inherited: string) => {
      const { kind, query } = read(`source: { ${own} }`, [...postgres, inherited]).spec.source;
      return { kind, query };
    };
    expect(layoutOf("kind: pg-boss", "queues.query=SELECT 1")).toEqual({ kind: "pg-boss" });
    expect(layoutOf("query: SELECT 2", "queues.kind=pg-boss")).toEqual({ query: "SELECT 2" });
    const refusal = "stands in place of a kind, so it cannot be used with the kind pg-boss";
    expect(() => read("source: { kind: pg-boss, query: SELECT 2 }", postgres)).toThrow(`source.query: ${refusal}`);
    expect(() => read("", [...postgres, "queues.kind=pg-boss", "queues.query=SELECT 1"])).toThrow(refusal);
  });

  it("keep one server's token and sentinels from a pool that names another", () => {
    const prometheus = ["queues.type=prometheus", "queues.url=http://a", "queues.token=secret", "queues.query=up"];
    expect(read('source: { url: "http://b" }', prometheus).spec.source).toEqual({
      type: "prometheus",
      url: "http://b",
      query: "up",
    });
    const masterAt = (url: string) =>
      read(`source: { url: "${url}" }`, [...REDIS, "queues.sentinel-master=main"]).spec.source.sentinelMaster;
    expect([masterAt("redis://127.0.0.1:1/2"), masterAt("redis://other")]).toEqual(["main", undefined]);
    const rabbitmq = ["queues.type=rabbitmq", "queues.url=http://a", "queues.amqp-url=amqp://a"];
    expect(read('source: { url: "http://b" }', rabbitmq).spec.source).toEqual({ type: "rabbitmq", url: "http://b" });
  });

  it("name a file from the pool's folder", () => {
    const { spec } = read('source: { type: nats, url: "nats://a", stream: JOBS, credentialsFile: ocr.creds }');
    expect(spec.source.credentialsFile).toBe(join(spec.folder, "ocr.creds"));
  });

  it("are parsed in one way, whichever sources share them", () => {
    const rows = Object.values(QUEUE_BACKENDS).flatMap(({ settings }) => Object.entries(settings));
    const disputed = rows.filter(([key, { parse }]) => rows.some((row) => row[0] === key && row[1].parse !== parse));
    expect(disputed.map(([key]) => key)).toEqual([]);
  });
});
