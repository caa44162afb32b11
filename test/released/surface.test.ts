import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { expect, it } from "vitest";
import { BUILT, runCli } from "../support/cli.js";
import { configure } from "../support/daemon.js";
import { ROOT, tempFolder } from "../support/files.js";
import { expectStillOffered, fieldsOf, storedJson } from "./fixtures.js";
import { call, control, reopenLocal, succeed } from "./installation.js";

const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, match]) => match);

const SNAPSHOT = `
nodes: [{ id: n1, cpu: 4, memory: 8GB }]
pools: [{ name: ocr, cpu: 1, memory: 1GB, ready: 9 }, { name: idle, cpu: 1, memory: 1GB }]
workers: [{ id: w1, pool: idle, node: n1, state: idle }]`;

const SCENARIO = `
nodes: [{ name: n, count: 2, cpu: 2, memory: 8GB }]
pools: { ocr: { cpu: 1, memory: 1GB } }
load: [{ pool: ocr, at: 0s, tasks: 12, duration: 2m }, { pool: ocr, at: 1h, tasks: 1, duration: 1s }]
events: [{ at: 1m, removeNode: n-2 }]`;

it("commands and their flags", async () => {
  const inTurn = pLimit(2);
  async function offeredBy(words: string[]): Promise<string[]> {
    const help = await inTurn(() => succeed([...words, "--help"]));
    const name = ["poolwright", ...words].join(" ");
    const flags = matches(help, /^ +((?:-\w, )?--[\w-]+)/gm).flatMap((flag) => flag.split(", "));
    const listed = /^Commands:\n(.*?)\n\n/ms.exec(help)?.[1] ?? "";
    const commands = matches(listed, new RegExp(`^  ${name} ([\\w-]+)`, "gm"));
    const below = await Promise.all(commands.map((command) => offeredBy([...words, command])));
    return [name, ...flags.map((flag) => `${name} ${flag}`), ...below.flat()];
  }
  expectStillOffered("commands", await offeredBy([]));
}, 400_000);

it("settings, with their defaults and other names", async () => {
  const cwd = tempFolder({ "snapshot.yml": SNAPSHOT });
  await succeed(["init"], { cwd });
  expectStillOffered(
    "settings",
    matches(readFileSync(join(cwd, "poolwright.properties"), "utf8"), /^#?([\w.-]+=.*)/gm),
  );
  const aliases = [
    "bep.wms.schedule.task-monitor-fixed-delay=5000",
    "bep.wms.scaling.scale-after=PT1M",
    "bep.wms.scaling.supervisor=direct",
    "mr3.am.task.max.failed.attempts=3",
    "mr3.task.am.heartbeat.duration.interval.ms=15000",
    "mr3.am.task.concurrent.run.threshold.percent=90",
    "mr3.am.task.concurrent.run.min.threshold.ms=10000",
    "mr3.am.task.concurrent.run.multiplier=2.0",
  ];
  const planned = await runCli(["plan", "snapshot.yml", ...aliases.flatMap((alias) => ["--set", alias])], { cwd });
  expect(planned).toMatchObject({ code: 0, stderr: "", stdout: expect.stringContaining("kill") });
});

it("the keys of worker.yml, and their choices", async () => {
  function keysOf(path: string, schema): string[] {
    const { properties = {}, items, anyOf = [], oneOf = [], allOf = [] } = schema;
    return [
      ...(schema.enum ?? (schema.const === undefined ? [] : [schema.const])).map((choice) => `${path}: ${choice}`),
      ...Object.entries(properties).flatMap(([key, inner]) => [`${path}.${key}`, ...keysOf(`${path}.${key}`, inner)]),
      ...[...anyOf, ...oneOf, ...allOf, ...(items ? [items] : [])].flatMap((inner) => keysOf(path, inner)),
    ];
  }
  expectStillOffered("worker-keys", keysOf("worker", JSON.parse(await succeed(["schema"]))));
});

it("the JSON of commands that need no daemon", async () => {
  const { folder: cwd } = await configure({
    pools: { ocr: { command: "no-such-program", cpu: 1, memory: 64 } },
    files: { "snapshot.yml": SNAPSHOT, "scenario.yml": SCENARIO },
  });
  const commands = [
    "plan snapshot.yml",
    "snapshot",
    "check",
    "simulate scenario.yml --bound --events events.jsonl",
    "simulate --list",
    "tune scenario.yml --threads 1",
  ];
  const fields = [];
  for (const command of commands) {
    const { stdout } = await runCli([...command.split(" "), "--json"], { cwd });
    fields.push(...fieldsOf(`(${command})`, JSON.parse(stdout)));
  }
  const events = readFileSync(join(cwd, "events.jsonl"), "utf8").trim().split("\n");
  fields.push(...events.map((line) => JSON.parse(line)).flatMap((event) => fieldsOf(event.type, event)));
  // Which settings tune proposes is a result, not a field.
  expectStillOffered(
    "command-json",
    fields.filter((field) => !/^\(tune.*\.(changes|settings)[.[]/.test(field)),
  );
});

it("the JSON of commands that ask the daemon", async () => {
  const daemon = await reopenLocal();
  const commands = [
    "status",
    "explain broken",
    "replay --list",
    "publish manual x",
    "batch status",
    "batch status open",
  ];
  const fields = [];
  for (const command of commands) fields.push(...fieldsOf(`(${command})`, await daemon.json(...command.split(" "))));
  fields.push(
    ...fieldsOf(
      "(log)",
      daemon.logs().find(({ event }) => event === "listening"),
    ),
  );
  expectStillOffered("daemon-json", fields);
});

it("routes and their JSON", async () => {
  const daemon = await reopenLocal();
  const fields = [];
  async function ask(route: string, body?: unknown) {
    const token = route.includes("/worker/") ? storedJson("credential.json").signedWithKeyFile : undefined;
    const answer = await call(daemon, route, body, token);
    fields.push(...fieldsOf(`(${route})`, answer));
    return answer;
  }
  for (const path of ["/", "/healthz", "/api/status", "/v1/batches", "/v1/batches/finished"]) await ask(`GET ${path}`);
  for (const number of [1, 2, 3]) await ask(`GET /v1/tasks?pool=upper&number=${number}`);
  const { nodes, pools, workers, ...rest } = await call(daemon, "GET /api/snapshot");
  const steady = {
    pools: pools.filter(({ name }) => name === "steady"),
    workers: workers.filter(({ pool }) => pool === "steady"),
  };
  fields.push(...fieldsOf("(GET /api/snapshot)", { ...rest, nodes, ...steady }));
  await ask("GET /v1/batches/finished/results");
  await ask("POST /v1/tasks", { pool: "manual", payloads: [""] });
  await ask("POST /v1/batches?pool=steady&name=mine&key=k&packageSize=1&header=false&maxAttempts=1", "a\n");
  const [{ attemptId }] = (await ask("POST /v1/worker/lease", { requestId: "1", max: 1, waitMs: 1000 })).tasks;
  const effect = { attemptId, key: "letter", claimId: "1" };
  await ask("POST /v1/worker/claim-effect", effect);
  await ask("POST /v1/worker/finish-effect", { ...effect, outcome: "done" });
  await ask("POST /v1/worker/lease", {
    requestId: "2",
    max: 0,
    reports: [{ attemptId, outcome: "failed", error: "no" }],
  });
  await ask("POST /v1/worker/cancel-lease", { requestId: "2" });
  await ask("GET /v1/batches/mine");
  await ask("POST /v1/batches/mine/retry");
  await ask("POST /v1/batches/mine/cancel");
  await ask("POST /v1/worker/heartbeat", { attemptIds: ["never-handed-out"] });
  await ask("GET /v1/worker/pill");
  await ask("POST /v1/worker/drained");
  for (const type of ["pause", "resume", "unpin", "clear-error", "roll"])
    await control(daemon, { type, pool: "manual" });
  expectStillOffered("routes", fields);
});

it("metrics, with their types and labels", async () => {
  const daemon = await reopenLocal();
  const text = await call(daemon, "GET /metrics");
  const labels = [...text.matchAll(/^(poolwright_\w+)\{(.*)\}/gm)].flatMap(([, name, pairs]) =>
    matches(pairs, /(\w+)="/g).map((label) => `${name}{${label}}`),
  );
  expectStillOffered("metrics", [...matches(text, /^# TYPE (poolwright_.*)/gm), ...labels]);
});

it("exports, and their types", () => {
  const script = `
    const [main, worker] = await Promise.all([import("poolwright"), import("poolwright/worker")]);
    const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(main.connectBatches("http://127.0.0.1:1")));
    console.log(JSON.stringify({ main: Object.keys(main), worker: Object.keys(worker), BatchClient: methods }));`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd: BUILT });
  const exported = Object.entries<string[]>(JSON.parse(`${printed}`));
  expectStillOffered(
    "exports",
    exported.flatMap(([from, names]) => names.map((name) => `${from}.${name}`)),
  );
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node";
  const program = join(import.meta.dirname, "typed-program.ts");
  execFileSync(join(ROOT, "node_modules/.bin/tsc"), [...flags.split(" "), program], { cwd: ROOT, stdio: "inherit" });
});
