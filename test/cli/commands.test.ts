import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { newWorkerId } from "../../src/daemon/worker-launch.js";
import { runCli } from "../support/cli.js";
import { configure, startDaemon } from "../support/daemon.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { startFakeMarathon } from "../support/marathon/fake.js";
import { freePorts } from "../support/ports.js";
import { waitFor } from "../support/wait.js";

const POOL = { command: ["poolwright", "worker", "--", "cat"], cpu: 1, memory: "1GB" };
const NODE = { "cluster.local-nodes": "n1 cpu=4 memory=8GB" };

it("makes worker ids that are readable, valid on every cluster, and distinct", () => {
  const pools = ["ocr", "Příliš žluťoučký/%", "__proto__", "請求書", `${"x".repeat(23)} ${"y".repeat(200)}`];
  const prefixes = pools.map((pool) => newWorkerId(pool).replace(/-[a-z0-9]{8}$/, ""));
  expect(prefixes).toEqual(["ocr", "prilis-zlutoucky", "proto", "worker", "x".repeat(23)]);
  expect(new Set(Array.from({ length: 200 }, () => newWorkerId("ocr"))).size).toBe(200);
});

it("writes a starter configuration whose worker passes the drill, and overwrites nothing", async () => {
  const cwd = tempFolder();
  expect((await runCli(["init"], { cwd })).code).toBe(0);
  const written = readFileSync(join(cwd, "pools/example/worker.yml"), "utf8");
  expect(await runCli(["init"], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining("already exists") });
  const intoFile = await runCli(["init", "poolwright.properties"], { cwd });
  expect(intoFile).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot be written") });
  // The drill waits for the worker's first request, but no longer than this.
  const slow = written.replace(/startup: .*/, "startup: 1m");
  const pools = tempFolder({ "example/worker.yml": slow });
  const drill = await runCli(["check", "--drill", "example", "--set", `pools.dir=${pools}`], { cwd });
  expect(drill).toMatchObject({ code: 0, stdout: expect.stringMatching(/example drained .*\nOK: 1 pool on 1 node\./) });
  expect(readdirSync(cwd).sort()).toEqual(["pools", "poolwright.properties", "worker.schema.json"]);
});

describe("check", () => {
  it("lists bad settings, bad pools and unreachable services at once, without a secret", async () => {
    const url = `http://user:hunter2@127.0.0.1:${await freePorts()}`;
    const { cli } = await configure({
      settings: { ...NODE, "scaling.gaol": "x", "mr3.unused": 1, "cluster.nodes": "n1, n22" },
      pools: {
        typo: { ...POOL, memroy: 1 },
        huge: { ...POOL, cpu: 64 },
        bare: { ...POOL, artifact: "a.jar" },
        remote: { ...POOL, source: { type: "rabbitmq", url } },
      },
    });
    const { code, stdout, stderr } = await cli(["check", "--json"]);
    expect([code, JSON.parse(stdout).ok]).toEqual([2, false]);
    for (const problem of [
      /^error: .*properties:\d+: .*"scaling\.goal"/m,
      /^warning: .*mr3\.unused/m,
      /^error: .*typo\/worker\.yml:1: .*"memory"/m,
      /^warning: cluster.nodes names "n22"/m,
      /^warning: pool huge: no node has 64 cpu/m,
      /^error: pool bare: .*a\.jar is missing/m,
      /^error: .*cannot be reached/m,
    ]) {
      expect(stderr).toMatch(problem);
    }
    expect(stdout + stderr).not.toMatch(/hunter2|\n\s+at /);
  });

  it("drills a worker that fetches its pill, and leaves no app on Marathon", async () => {
    const { url, mesosUrl, world } = await startFakeMarathon({ agents: [{ hostname: "a", cpus: 4, mem: 8192 }] });
    const { cli } = await configure({
      settings: { "cluster.type": "marathon", "cluster.url": url, "cluster.mesos-url": mesosUrl },
      pools: { a: { ...POOL, startup: "1m" } },
    });
    expect(JSON.parse((await cli(["check", "--drill", "a", "--json"])).stdout).drill).toMatchObject({ drained: true });
    await waitFor("the app to go", () => world.apps.size === 0);
  });

  it("gives a drill's worker an index that none of the pool's own holds", async () => {
    const script = "trap 'exit 0' TERM; echo $POOLWRIGHT_WORKER_INDEX >> indexes; while :; do sleep 0.1; done";
    const { cli, folder } = await startDaemon({
      settings: NODE,
      pools: { a: { ...POOL, command: ["sh", "-c", script], min: 1, startup: "1s" } },
    });
    const indexes = () => readFileSync(join(folder, "pools/a/indexes"), "utf8");
    await waitFor("the pool's worker", indexes);
    await cli(["check", "--drill", "a"]);
    expect(indexes()).toBe("0\n1\n");
  });

  it.each([
    [["sleep", "600"], "its pill ended it"],
    [["sh", "-c", "exit 3"], /ended before its pill|did not start/],
  ])("fails the drill of %j", async (command, cause) => {
    const startup = command[0] === "sleep" ? "0s" : "1m";
    const { cli } = await configure({ settings: NODE, pools: { a: { ...POOL, command, startup } } });
    expect(await cli(["check", "--drill", "a"])).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
  });
});

it("takes a snapshot without a daemon, leaves no state, and plans on it", async () => {
  const { cli, folder } = await configure({ settings: NODE, pools: { "a b": { ...POOL, min: 3 }, broken: "cpu: x" } });
  const { stdout } = await cli(["snapshot"]);
  expect(JSON.parse(stdout)).toMatchObject({
    nodes: [{ id: "n1", cpu: 4, memory: 8192 }],
    pools: [{ name: "a b", cpu: 1, memory: 1024, ready: 0 }, { excluded: expect.stringContaining("worker.yml") }],
    workers: [],
  });
  expect(readdirSync(folder)).not.toContain("state");
  const plan = JSON.parse((await runCli(["plan", "-", "--json"], { input: stdout })).stdout);
  expect(plan).toMatchObject({ targets: { "a b": 3, broken: 0 }, start: { length: 3 }, stop: [] });
});

it("adds to a snapshot what a daemon has stored of its pools, and does without where that cannot be read", async () => {
  const pool = { name: "a", controls: {}, otherWorkers: 2, estimates: { busyMs: 7e5, completions: 100, peak: 40 } };
  const state = { version: 1, savedAt: { steadyMs: 0, wallMs: 0 }, paused: false, killBudgetMs: 0, workers: [] };
  const { cli, folder } = await configure({
    settings: NODE,
    pools: { a: { ...POOL, taskTime: "1s" } },
    files: { "state/scaler.json": JSON.stringify({ ...state, pools: [pool] }) },
  });
  expect(JSON.parse((await cli(["snapshot"])).stdout).pools).toMatchObject([{ ready: 0, peak: 40, taskTime: "7s" }]);
  writeFiles(folder, { "state/scaler.json": '{"version":99}' });
  const { stdout, stderr } = await cli(["snapshot"]);
  expect(JSON.parse(stdout).pools).toMatchObject([{ peak: 0, taskTime: "1s" }]);
  expect(stderr).toMatch(/^warning: .* left out: .*newer version/);
});

it("prints a plan for people, and keeps a pool's name from driving the terminal", async () => {
  const input =
    'nodes: [{ id: n1, cpu: 2, memory: 2GB }]\npools: [{ name: "a\\e[2J", cpu: 1, memory: 1GB, ready: 99 }]';
  const { stdout } = await runCli(["plan", "-"], { input });
  expect(stdout).toMatch(/^a\uFFFD\[2J +0 +2 +99 .*start 1 worker of/ms);
  expect(stdout).not.toContain("\u001b");
});

it("warns of a setting once, though the command tries the daemon first", async () => {
  const { cli } = await configure({ settings: { "mr3.unused": 1 }, pools: { a: POOL } });
  expect((await cli(["logs", "a"])).stderr.match(/mr3\.unused/g)).toHaveLength(1);
});

it("says what to do when no daemon runs", async () => {
  const { cli } = await configure();
  expect(await cli(["status"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Is `poolwright run` running?"),
  });
});
