import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { inspectSettings, loadSettings, withOverrides } from "../../src/config/settings/settings.js";
import { SETTING_ROWS } from "../../src/config/settings/table.js";
import { reloaded } from "../../src/daemon/reload.js";
import { InputError } from "../../src/model/problems.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { expectTableInDocs } from "../support/docs.js";
import { tempFolder, writeFiles } from "../support/files.js";

function load(text: string | Buffer, rest = {}) {
  const folder = tempFolder({ "a.properties": text });
  return { folder, ...loadSettings({ file: join(folder, "a.properties"), ...rest }) };
}

it("has the defaults that the scaler and the simulator assume", () => {
  expect(loadSettings().scaler).toEqual(DEFAULT_SCALER_SETTINGS);
});

it("documents every key with its default, alias and meaning, and no other", () => {
  const rows = SETTING_ROWS.map(([key, { default: usual, alias, help }]) => [
    `\`${key}\``,
    usual ? `\`${usual}\`` : "",
    `${help}${alias ? `. Also \`${alias}\`` : ""}`,
  ]);
  return expectTableInDocs("settings.md", ["key", "default", "meaning"], rows);
});

it("warns of a key that the chosen cluster ignores", () => {
  const { warnings } = load("cluster.type=nomad\ncluster.mesos-url=http://127.0.0.1:1\ncluster.mhz-per-cpu=2000");
  expect(warnings).toEqual([expect.stringMatching(/:2: cluster.mesos-url is ignored, because cluster.type is nomad$/)]);
  expect(load("cluster.namespace=jobs").warnings).toEqual([expect.stringContaining("cluster.type is local")]);
});

it("knows which keys cannot be relied on, whatever the messages say", () => {
  const unreliable = (sources: object) => [...inspectSettings(sources).unreliableKeys];
  expect(unreliable({ set: ["scaling.goal=cluster.url"] })).toEqual(["scaling.goal"]);
  expect(unreliable({ set: ["clustr.url=http://127.0.0.1:1"] })).toEqual(["cluster.url"]);
  expect(unreliable({ env: { POOLWRIGHT_CLUSTER_ULR: "http://127.0.0.1:1" } })).toEqual(["cluster.url"]);
  expect(unreliable({ set: ["cluster.url=http://127.0.0.1:1"] })).toEqual(["cluster.url", "cluster.type"]);
});

it("lets variables win over the file, and --set over both", () => {
  const { scaler } = load("scaling.interval=1s\nscaling.scale-after=1s\nscaling.observe-window=1s", {
    env: { POOLWRIGHT_SCALING_SCALE_AFTER: "2s", POOLWRIGHT_SCALING_OBSERVE_WINDOW: "2s" },
    set: ["scaling.observe-window=3s"],
  });
  expect([scaler.intervalMs, scaler.scaleAfterMs, scaler.observeWindowMs]).toEqual([1000, 2000, 3000]);
});

it("resolves paths from the file's folder", () => {
  const { folder, poolsDir, tasks } = load("pools.dir=../p\nstate.dir=s");
  expect([poolsDir, tasks.store]).toEqual([join(folder, "../p"), { type: "sqlite", file: join(folder, "s/tasks.db") }]);
});

it("takes aliases, with bare milliseconds only where the name says so, and warns of unused ones", () => {
  const settings = load(`bep.wms.schedule.task-monitor-fixed-delay=2500
    bep.wms.scaling.supervisor=DIRECT
    mr3.am.task.concurrent.run.min.threshold.ms=700
    bep.wms.other=1`);
  expect(settings.scaler).toMatchObject({ intervalMs: 2500, supervisor: "direct" });
  expect(settings.speculation.minTimeMs).toBe(700);
  expect(settings.warnings).toEqual([expect.stringMatching(/a\.properties:4: bep\.wms\.other is not used/)]);
  expect(() => load("bep.wms.scaling.scale-after=60")).toThrow("needs a unit");
  expect(() => load("scaling.interval=2500")).toThrow("needs a unit");
});

it("reads words for no limit, nodes and headroom", () => {
  const { scaler, cluster } = load(`scaling.force-kill-after=never
    scaling.force-kill-budget=unlimited
    cluster.nodes=n1, n2, disk = ssd
    cluster.headroom=cpu=0,5, memory=2 GB
    cluster.local-nodes=n1 cpu=4 memory=8GB; n2 cpu=500m memory=1G gpu=1 disk=ssd`);
  expect(scaler).toMatchObject({
    forceKillAfterMs: Infinity,
    forceKillBudget: Infinity,
    nodes: { names: ["n1", "n2"], labels: { disk: "ssd" } },
    headroom: { cpu: 0.5, memoryMb: 2048, gpu: 0 },
  });
  expect(cluster.values["cluster.local-nodes"][1]).toEqual({
    id: "n2",
    capacity: { cpu: 0.5, memoryMb: 1024, gpu: 1 },
    labels: { disk: "ssd" },
  });
});

it("is not misled by stray spaces, or by comments in another style", () => {
  const { scaler, cluster } = load(
    "; note\n// note\n\u00a0\n\u00a0# note\nscaling.interval\u00a0=\u00a07s\n" +
      "cluster.local-nodes=n1 cpu=1 memory=1G; \\ \r\n  n2 cpu=1 memory=1G",
  );
  expect([scaler.intervalMs, cluster.values["cluster.local-nodes"].map(({ id }) => id)]).toEqual([7000, ["n1", "n2"]]);
});

it.each(["cluster.mhz-per-cpu", "bep.wms.schedule.task-monitor-fixed-delay"])(
  "does not take %s=2.400 for 2.4",
  (key) => {
    expect(() => load(`${key}=2.400`)).toThrow(`a.properties:1: ${key}: "2.400" is ambiguous`);
  },
);

it("refuses Latin-1 in any value", () => {
  expect(() => load(Buffer.from("cluster.nodes=Büro", "latin1"))).toThrow("cluster.nodes: is not UTF-8");
});

it.each([
  "cluster.type=nomda\ncluster.url=http://127.0.0.1:1\nleader.election=nomad",
  "queues.url=127.0.0.1:1\nqueues.type=rabbitmq",
  "server.token=two words\nserver.host=10.0.0.1",
])("blames only the first line of %j", (text) => {
  expect(() => load(text)).toThrow(/^[^\n]*a\.properties:1: [^\n]*$/);
});

it("ignores the variables of a worker, but not a misspelt setting", () => {
  const names = ["URL", "URLS", "TOKEN", "POOL", "NODE", "TASK_ID", "QUEUE", "QUEUE_TYPE", "ATTEMPT", "SERVICE_HOST"];
  const env = Object.fromEntries(names.map((name) => [`POOLWRIGHT_${name}`, "x"]));
  expect(loadSettings({ env })).toEqual(loadSettings());
  for (const typo of ["POOLWRIGHT_SCALING_INTERVL", "POOLWRIGHT_SCALNG_INTERVAL"]) {
    expect(() => loadSettings({ env: { [typo]: "1s" } })).toThrow("did you mean POOLWRIGHT_SCALING_INTERVAL?");
  }
});

it("elects by what the daemons share", () => {
  const election = (...set: string[]) => loadSettings({ set }).election;
  const postgres = "tasks.store=postgres://127.0.0.1/db";
  const elections = [
    election(),
    election("cluster.type=nomad"),
    election(postgres),
    election("cluster.type=nomad", postgres),
  ];
  expect(elections).toEqual(["file", "nomad", "postgres", "postgres"]);
});

it("lays overrides over settings, and names their source", () => {
  const base = load("scaling.interval=1s");
  const { scaler } = withOverrides(base, { "scaling.grow-early": false }, "scenario");
  expect(scaler).toMatchObject({ intervalMs: 1000, growEarly: false });
  expect(() => withOverrides(base, { "scaling.gaol": 1 }, "scenario")).toThrow(/^scenario: .*"scaling.goal"/);
});

it("reloads what a running daemon can change, and names the rest", () => {
  const next = loadSettings({
    set: ["scaling.interval=1s", "server.port=1", "tasks.store=x.db", "tasks.max-attempts=9"],
  });
  const { settings, waiting } = reloaded(loadSettings(), next);
  expect(settings).toMatchObject({ scaler: { intervalMs: 1000 }, server: { port: 7411 }, tasks: { maxAttempts: 9 } });
  expect(waiting).toEqual(["server.*", "tasks.store"]);
});

it.each([
  ["a byte-order mark and CRLF", "\uFEFFscaling.interval=1.5s\r\n\r\nscaling.goal=shortest-wait\r\n"],
  ["stray spaces and colons", "  scaling.interval : 1.5 s \t\nscaling.goal   shortest-wait  "],
  ["other case and a decimal comma", "scaling.interval=1,5S\nscaling.goal=SHORTEST_WAIT"],
  ["quotes and trailing comments", 'scaling.interval="1.5s" # fast\nscaling.goal=shortest-wait # why not'],
  ["other trailing comments", "scaling.interval=1.5s #fast\nscaling.goal=shortest-wait\ncluster.nodes= # all"],
  ["a Latin-1 comment", Buffer.from("# f\xfcr\nscaling.interval=1.5s\nscaling.goal=shortest-wait", "latin1")],
])("reads a file with %s", (_, text) => {
  expect(load(text).scaler).toEqual({ ...DEFAULT_SCALER_SETTINGS, intervalMs: 1500, goal: "shortest-wait" });
});

describe("bad settings", () => {
  it("lists every problem with its file, line, key and nearest name", () => {
    expect(() => load("scaling.intervall=5s\n\nserver.port=5GB\nqueues.type=rabit")).toThrow(
      /a\.properties:1: .*did you mean "scaling\.interval"\?\n.*:3: server\.port: .*\n.*:4: queues\.type: .*"rabbitmq"\?$/,
    );
  });

  it.each([
    ["scaling.interval=1s\nbep.wms.schedule.task-monitor-fixed-delay=2000", "conflicts with scaling.interval"],
    ["bep.wms.scaling.superviser=direct", 'did you mean "bep.wms.scaling.supervisor"'],
    ["mr3.am.task.max.failed.attempt=2", 'did you mean "mr3.am.task.max.failed.attempts"'],
    ["scaling.interval=0", "more than 0"],
    ["scaling.interval=30d", "at most 24d"],
    ["scaling.force-kill-budget=0.5", "needs a unit"],
    ["cluster.url=http://127.0.0.1:1", "needs cluster.type=nomad or marathon"],
    ["cluster.type=marathon\ncluster.url=http://127.0.0.1:1", "needs cluster.mesos-url"],
    ["cluster.headroom=mem=2GB", 'did you mean "memory"'],
    ["queues.type=rabbitmq", "needs queues.url"],
    ["queues.type=rabbitmq\nqueues.url=amqp://127.0.0.1", "management API"],
    ["server.host=0.0.0.0", "needs server.token"],
    ["server.host=127.example.org", "needs server.token"],
    ["server.tls-cert-file=a.pem", "needs server.tls-key-file"],
    ["tasks.deadline=2h\ntasks.max-duration=1h", "longer than tasks.max-duration"],
    ["leader.election=postgres", "needs a postgres:// URL"],
    ["pools.dir=C:\\users", ":1: \\u needs four hex digits"],
    [Buffer.from("pools.dir=f\xfcr", "latin1"), "save the file as UTF-8"],
    [Buffer.from("\uFEFFpools.dir=p", "utf16le"), "save it as UTF-8"],
    ["#".repeat(2 ** 20 + 1), "limit of 1 MB"],
  ])("refuses case %#", (text, cause) => {
    expect(() => load(text)).toThrow(cause);
  });

  it("never quotes a secret", () => {
    const text =
      "queues.type=redis\nqueues.url=http://u:hunter2@h\ntasks.store=mysql://u:hunter2@h\nserver.token=hunter2 x";
    expect(() => load(text)).toThrow(/^(?!.*hunter2)(.*\n){2}/s);
  });

  it("answers any file with settings or an InputError", () => {
    const folder = tempFolder();
    const keys = fc.constantFrom(...SETTING_ROWS.map(([key]) => key), "__proto__", "constructor");
    const lines = fc.array(fc.tuple(keys, fc.constantFrom("=", ": ", "\\"), fc.string({ unit: "grapheme" })));
    const property = fc.property(lines, (parts) => {
      writeFiles(folder, { "f.properties": parts.map((line) => line.join("")).join("\n") });
      try {
        loadSettings({ file: join(folder, "f.properties") });
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
  });
});
