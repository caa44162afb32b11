import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { LocalCluster } from "../../../src/clusters/local/cluster.js";
import { listProcesses } from "../../../src/clusters/local/processes.js";
import { FailureRecorder } from "../../../src/logs/failure-recorder.js";
import { InputError } from "../../../src/model/problems.js";
import { poolSpec } from "../../contracts/pool-spec.js";
import { builtFile } from "../../support/cli.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { waitFor } from "../../support/wait.js";

const UP = 'echo $$ > "$POOLWRIGHT_WORKER_ID.pid"';
const OBEDIENT = `trap 'exit 0' TERM; ${UP}; sleep 300 & wait`;
const STUBBORN = `trap '' TERM; ${UP}; sleep 300`;

const isAlive = async (pid) => (await listProcesses(pid)).length > 0;
const dies = (pid) => waitFor(`process ${pid} to end`, async () => !(await isAlive(pid)));
const workersOf = async (cluster) => (await cluster.read([])).workers;
const ended = (cluster, id) =>
  waitFor(`${id} to end`, async () =>
    (await workersOf(cluster)).find((worker) => worker.id === id && !["running", "stopping"].includes(worker.phase)),
  );

function setUp() {
  const folder = tempFolder();
  const stateDir = join(folder, "state");
  const text = (name) => readFileSync(join(folder, name), "utf8");
  const launch = (id, script, env = {}, fields = {}) => {
    const pool = poolSpec("ocr", { command: ["sh", "-c", script], folder, ...fields });
    return { id, pool, node: "local", shape: pool.shape, revision: "1", env: { POOLWRIGHT_WORKER_ID: id, ...env } };
  };
  const open = (options = {}) => {
    const cluster = new LocalCluster({ stateDir, ...options });
    onTestFinished(() => cluster.endWorkers({ graceMs: 0 }).then(() => cluster.close()));
    return cluster;
  };
  const pidOf = (name) => waitFor(`${name} to be up`, () => Number(text(`${name}.pid`)));
  const editRecord = (id, change) => {
    const name = `state/workers/${id}.json`;
    writeFileSync(join(folder, name), JSON.stringify({ ...JSON.parse(text(name)), ...change }));
  };

  /** A process in a group of its own starts the workers, and that group then gets the signal. */
  async function daemonDies(signal, launches) {
    const script = `
      import { LocalCluster } from "${pathToFileURL(builtFile("clusters/local/cluster.js"))}";
      const [stateDir, launches] = JSON.parse(process.argv[1]);
      const cluster = new LocalCluster({ stateDir });
      for (const launch of launches) await cluster.start(launch);
      setInterval(() => {}, 1000);`;
    const args = ["--input-type=module", "-e", script, JSON.stringify([stateDir, launches])];
    const daemon = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "ignore", "inherit"] });
    onTestFinished(() => void daemon.kill("SIGKILL"));
    const pids = await Promise.all(launches.map(({ id }) => pidOf(id)));
    process.kill(-daemon.pid, signal);
    await once(daemon, "exit");
    return pids;
  }
  return { folder, stateDir, text, launch, open, pidOf, editRecord, daemonDies };
}

describe("a local worker", () => {
  it("runs on this machine, as one node, unless nodes are named", async () => {
    const { nodes } = await setUp().open().read([]);
    expect(nodes).toMatchObject([
      { id: "local", capacity: { cpu: availableParallelism() }, eligible: true, hasOtherJobs: true },
    ]);
  });

  it("gets its pool's pill once, and its children get none", async () => {
    const { launch, open, pidOf, text } = setUp();
    const cluster = open();
    const script = `sleep 300 & echo $! > child.pid; trap 'echo pill >> log' HUP; trap 'echo mark >> log' USR2
      ${UP}; while :; do wait; done`;
    await cluster.start(launch("w", script, {}, { pillSignal: "SIGHUP" }));
    const pid = await pidOf("w");
    await cluster.pill("w");
    await waitFor("the pill", () => text("log"));
    await cluster.pill("w");
    process.kill(pid, "SIGUSR2");
    await waitFor("the mark", () => text("log").includes("mark"));
    expect(text("log")).toBe("pill\nmark\n");
    expect(await isAlive(await pidOf("child"))).toBe(true);
    expect((await workersOf(cluster))[0].pilledAtMs).toBeGreaterThan(0);
  });

  it("is killed with its children, even those in a group of their own", async () => {
    const { launch, open, pidOf } = setUp();
    const cluster = open();
    const detach = `fs.writeFileSync("away.pid", "" + child_process.spawn("sleep", ["300"], { detached: true }).pid)`;
    await cluster.start(launch("w", `sleep 300 & echo $! > child.pid; node -e '${detach}' & ${STUBBORN}`));
    const pids = await Promise.all(["w", "child", "away"].map(pidOf));
    await cluster.kill("w");
    await Promise.all(pids.map(dies));
  });

  it("leaves no child behind when it exits", async () => {
    const { launch, open, pidOf } = setUp();
    await open().start(launch("w", "sleep 300 & echo $! > child.pid"));
    await dies(await pidOf("child"));
  });

  it("fails with its last error, without stack frames or secrets", async () => {
    const { launch, open, text } = setUp();
    const { cluster } = new FailureRecorder(open());
    const script = `node -e 'console.log("hello"); console.error(new Error("no way in to " + process.env.DB)); process.exit(4)'`;
    const env = { DB: "postgres://u:hunter2@db" };
    await cluster.start(launch("w", script, env, { env }));
    await cluster.start(launch("typo", "", {}, { command: ["no-such-program"] }));
    expect(await ended(cluster, "w")).toMatchObject({ detail: "exited with code 4: Error: no way in to $DB" });
    expect((await ended(cluster, "typo")).detail).toMatch(/no-such-program: not found/);
    expect(text("state/workers/w.json")).not.toContain("hunter2");
    await cluster.remove("w");
    expect(text("state/logs/w.stdout")).toBe("hello\n");
  });

  it("is refused, and nothing runs, when its folder is gone or it cannot be recorded", async () => {
    const { folder, stateDir, launch, open } = setUp();
    const cluster = open();
    await expect(cluster.start(launch("a", UP, {}, { folder: join(folder, "gone") }))).rejects.toThrow(/in .*gone/);
    writeFiles(stateDir, { "workers/.b.json.partial/in-the-way": "" });
    await expect(cluster.start(launch("b", UP))).rejects.toThrow(/EISDIR/);
    await cluster.start(launch("c", UP));
    await ended(cluster, "c");
    expect(readdirSync(folder).sort()).toEqual(["c.pid", "state"]);
  });

  it("inherits no setting or token of the daemon, and finds this installation without a PATH", async () => {
    const { launch, open, text } = setUp();
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ["POOLWRIGHT_QUEUES_URL", "NOMAD_TOKEN"]) vi.stubEnv(name, "hunter2");
    vi.stubEnv("LANGUAGE", "de");
    const cluster = open();
    const script = "export -p; node -p process.execPath; poolwright --version";
    await cluster.start(launch("w", "", { PATH: "/nowhere" }, { command: ["/bin/sh", "-c", script] }));
    expect(await ended(cluster, "w")).toMatchObject({ phase: "exited" });
    expect(text("state/logs/w.stdout")).toMatch(/LANGUAGE=.de/);
    expect(text("state/logs/w.stdout")).toContain(process.execPath);
    expect(text("state/logs/w.stdout")).not.toContain("hunter2");
  });

  it("has its output bounded, while it runs and afterwards", async () => {
    const { stateDir, launch, open, pidOf, text } = setUp();
    writeFiles(stateDir, Object.fromEntries(Array.from({ length: 210 }, (_, n) => [`logs/old-${n}.stdout`, "old"])));
    const cluster = open();
    await cluster.start(launch("w", `head -c 11000000 /dev/zero; echo newest; ${OBEDIENT}`));
    await pidOf("w");
    await cluster.read([]);
    expect(statSync(join(stateDir, "logs/w.stdout")).size).toBe(5 * 2 ** 20);
    await cluster.close();
    expect(readdirSync(join(stateDir, "logs"))).toHaveLength(200);
    expect(text("state/logs/w.stdout").endsWith("newest\n")).toBe(true);
  });
});

describe("closing the local cluster", () => {
  it("lets workers finish, kills those that do not, and tells the next daemon of those", async () => {
    const { launch, open, pidOf, text } = setUp();
    const cluster = open({ closeGraceMs: 600_000 });
    await cluster.start(launch("good", `trap 'sleep 0.2; echo done > result; exit 0' TERM; ${UP}; sleep 300 & wait`));
    await cluster.start(launch("slow", STUBBORN));
    const pids = await Promise.all(["good", "slow"].map(pidOf));
    const closed = cluster.close();
    await ended(cluster, "good");
    await expect(cluster.start(launch("late", UP))).rejects.toThrow(/closing/);
    await Promise.all([cluster.endWorkers({ graceMs: 0 }), closed]);
    expect(text("result")).toBe("done\n");
    expect(await Promise.all(pids.map(isAlive))).toEqual([false, false]);
    expect(await workersOf(open())).toMatchObject([{ id: "slow", phase: "lost" }]);
  });

  it("leaves a spared pool's worker its task, for the next daemon to adopt with its pill", async () => {
    const { launch, open, pidOf } = setUp();
    const cluster = open();
    await cluster.start(launch("spared", STUBBORN, {}, { name: "lists" }));
    await cluster.start(launch("other", STUBBORN));
    const pids = await Promise.all(["spared", "other"].map(pidOf));
    await cluster.endWorkers({ graceMs: 0, sparedPools: ["lists"] });
    expect(await Promise.all(pids.map(isAlive))).toEqual([true, false]);
    expect(await workersOf(open({ readOnly: true }))).toMatchObject([
      { id: "other", phase: "lost" },
      { id: "spared", phase: "running", pilledAtMs: expect.any(Number) },
    ]);
  });

  it("leaves no file when it has no state folder", async () => {
    const { launch, open, pidOf, text } = setUp();
    const cluster = open({ stateDir: undefined });
    await cluster.start(launch("w", `command -v poolwright > link; ${OBEDIENT}`));
    await pidOf("w");
    await cluster.close();
    expect(existsSync(join(text("link").trim(), "../.."))).toBe(false);
  });
});

describe("after the daemon has died", () => {
  it.each(["SIGKILL", "SIGINT"])("by %s, its workers are adopted, pilled and ended at close", async (signal) => {
    const { launch, open, daemonDies } = setUp();
    const launches = [launch("a", OBEDIENT), launch("b", STUBBORN), launch("c", OBEDIENT)];
    const [, b, c] = await daemonDies(signal, launches);
    const cluster = open({ closeGraceMs: 0 });
    await cluster.start(launches[0]);
    expect((await workersOf(cluster)).map(({ phase }) => phase)).toEqual(["running", "running", "running"]);
    await cluster.pill("a");
    process.kill(c, "SIGKILL");
    expect(await ended(cluster, "a")).toMatchObject({ phase: "exited" });
    expect(await ended(cluster, "c")).toMatchObject({ phase: "lost", detail: expect.stringMatching(/unknown exit/) });
    await cluster.close();
    expect(await isAlive(b)).toBe(false);
    await waitFor("their children to end", async () =>
      (await listProcesses()).every((p) => ![b, c].includes(p.groupId)),
    );
  });

  it("a reader lists its workers and changes nothing, nor does a daemon that never got to read", async () => {
    const { launch, open, daemonDies, text } = setUp();
    const [a, b] = await daemonDies("SIGKILL", [launch("a", OBEDIENT), launch("b", OBEDIENT)]);
    const record = text("state/workers/b.json");
    process.kill(-b, "SIGKILL");
    const reader = open({ readOnly: true });
    await ended(reader, "b");
    await expect(reader.kill("a")).rejects.toThrow(/reading only/);
    await reader.endWorkers({ graceMs: 0 });
    await open().endWorkers({ graceMs: 0 });
    expect(text("state/workers/b.json")).toBe(record);
    expect(await isAlive(a)).toBe(true);
    expect(await workersOf(open())).toMatchObject([{ phase: "running" }, { phase: "lost" }]);
  });

  it("a reused pid is left alone, but a clock that was set loses no worker", async () => {
    const { launch, open, daemonDies, editRecord } = setUp();
    const [reused] = await daemonDies("SIGKILL", [launch("reused", OBEDIENT), launch("shifted", OBEDIENT)]);
    process.kill(-reused, "SIGKILL");
    const other = spawn("sleep", ["300"], { detached: true });
    onTestFinished(() => void other.kill());
    editRecord("reused", { pid: other.pid, bornAtMs: Date.now() - 3_600_000 });
    editRecord("shifted", { bornAtMs: Date.now() - 3_600_000 });
    const cluster = open();
    await cluster.kill("reused");
    expect(await workersOf(cluster)).toMatchObject([{ phase: "lost" }, { phase: "running" }]);
    await cluster.close();
    expect(await isAlive(other.pid)).toBe(true);
  });

  it.each([
    ["gives nothing", "exit 0"],
    ["fails on a process's environment", 'case "$1" in eww) exit 1;; esac; PATH=/bin:/usr/bin exec ps "$@"'],
  ])("a ps that %s loses no worker", async (_, script) => {
    const { folder, launch, open, daemonDies, editRecord } = setUp();
    await daemonDies("SIGKILL", [launch("a", OBEDIENT)]);
    editRecord("a", { bornAtMs: Date.now() - 3_600_000 });
    writeFileSync(join(folder, "ps"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const cluster = open();
    vi.stubEnv("PATH", folder);
    const failure = await cluster.read([]).catch((error) => error.message);
    vi.unstubAllEnvs();
    expect(failure).toMatch(/^cannot list processes with ps/);
    expect(await workersOf(cluster)).toMatchObject([{ phase: "running" }]);
  });

  it("a damaged record is reported, and a newer one is refused untouched", async () => {
    const { stateDir, open, text } = setUp();
    writeFiles(stateDir, { "workers/cut.json": '{"version":1,"id' });
    expect(await workersOf(open())).toEqual([]);
    expect(await open().check([])).toMatchObject([{ message: expect.stringMatching(/cut.json is damaged/) }]);
    writeFiles(stateDir, { "workers/new.json": '{"version":2}' });
    await expect(open().read([])).rejects.toThrow(InputError);
    expect(text("state/workers/new.json")).toBe('{"version":2}');
  });
});

it.each([
  [{ command: ["no-such-program"] }, "error", /no executable file called no-such-program on PATH/],
  [{ command: ["./run.sh"] }, "error", /no executable file at .*run.sh/],
  [{ template: { job: "ocr" } }, "error", /no job to clone as a template/],
  [{ image: "ocr:1" }, "error", /runs no images/],
  [{ command: ["sh", "-c", "cd /srv && node worker.js"] }, "warning", /put exec before/],
])("check names what is wrong with %j", async (fields, severity, message) => {
  const { open, stateDir } = setUp();
  const sound = [
    ["poolwright", "worker"],
    ["sh", "-c", "exec node worker.js"],
  ].map((command) => poolSpec("ok", { command }));
  const problems = await open().check([poolSpec("ocr", fields), ...sound]);
  expect(problems).toEqual([{ severity, message: expect.stringMatching(message) }]);
  expect(existsSync(stateDir)).toBe(false);
});
