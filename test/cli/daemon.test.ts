import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { snapshotFromForm } from "../../src/config/snapshots/reader.js";
import { OPENSSL, selfSignedCertificate } from "../support/certificate.js";
import { runCli, startCli } from "../support/cli.js";
import { configure, startDaemon } from "../support/daemon.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { listen } from "../support/listen.js";
import { mockNode, mockNomad } from "../support/nomad-mock.js";
import { waitFor } from "../support/wait.js";

const NODE = { "cluster.local-nodes": "n1 cpu=2 memory=8GB" };
const SHAPE = { cpu: 1, memory: "1GB", startup: "1s", taskTime: "10s" };
/** Notes each task and its worker's pid, once the file `go` exists in the pool's folder. */
const TASK = 'until [ -e go ]; do sleep 0.1; done; echo "$(cat) $PPID" >> done';
const WORKER = { ...SHAPE, command: ["poolwright", "worker", "--", "sh", "-c", TASK] };
/** Takes no tasks, and costs nothing to start. */
const IDLER = { ...SHAPE, command: ["sh", "-c", "trap 'exit 0' TERM; env > env; while :; do sleep 0.1; done"] };

type Daemon = Awaited<ReturnType<typeof startDaemon>>;
const workerIds = async (daemon: Daemon) => (await daemon.get("/api/snapshot")).workers.map(({ id }) => id).sort();
const untilWorkers = (daemon: Daemon, count: number) =>
  waitFor(`${count} workers`, async () => (await workerIds(daemon)).length === count);
const logged = (daemon: Daemon, event: string) =>
  waitFor(`${event} in the log`, () => daemon.logs().find((record) => record.event === event));

it("scales up, adopts its workers after SIGKILL, runs each task once, and scales to zero", async () => {
  const first = await startDaemon({
    settings: { ...NODE, "tasks.heartbeat-interval": "5s", "server.port": 0 },
    pools: { "a b": WORKER },
  });
  const published = await first.cli(["publish", "a b"], "\uFEFF1\r\n\r\n2\n3\n4\n5\n6");
  expect(published.stdout).toBe("Published 6 tasks to a b.\n");
  await waitFor("two busy workers", async () => (await first.pool("a b"))?.workers.busy === 2);
  const before = await workerIds(first);
  expect((await first.cli(["status"])).stdout).toMatch(/^a b +4 +2 +2 +0 +0 +2 /m);
  expect(JSON.parse((await first.cli(["snapshot"])).stdout)).toMatchObject({
    pools: [{ ready: 4 }],
    workers: { length: 2 },
  });

  await first.stop("SIGKILL");
  const second = await startDaemon(first);
  expect(await workerIds(second)).toEqual(before);
  writeFiles(first.folder, { "pools/a b/go": "" });
  await untilWorkers(second, 0);
  const done = readFileSync(join(first.folder, "pools/a b/done"), "utf8").trim().split("\n");
  expect(done.map((line) => line.split(" ")[0]).sort()).toEqual(["1", "2", "3", "4", "5", "6"]);
  expect(second.logs().filter(({ event }) => event === "worker-started" || event === "worker-killed")).toEqual([]);
  expect(await second.stop()).toBe(0);
});

it("excludes only an invalid pool, takes it in once mended, and is then silent", async () => {
  const daemon = await startDaemon({
    settings: NODE,
    pools: { good: { ...IDLER, min: 1 }, bad: { ...IDLER, mni: 1 } },
  });
  await untilWorkers(daemon, 1);
  expect((await daemon.pool("bad"))?.reason).toContain('did you mean "min"');
  daemon.writePool("bad", { ...IDLER, min: 1 });
  await untilWorkers(daemon, 2);
  await waitFor("both starts in the log", () => daemon.logs().filter(({ event }) => event === "worker-started")[1]);
  await logged(daemon, "warning-cleared");

  const [lines, sinceMs] = [daemon.logs().length, Date.now()];
  await waitFor("a full iteration", async () => ((await daemon.status()).iteratedAtMs ?? 0) > sinceMs + 1500);
  expect(daemon.logs().slice(lines)).toEqual([]);
});

it("obeys controls, keeps them across a restart, and keeps its secrets", async () => {
  const secrets = ["the-operators-token", "the-pools-password"];
  const first = await startDaemon({
    settings: { ...NODE, "server.token": secrets[0], "server.port": 0, "log.level": "debug" },
    pools: { a: { ...IDLER, env: { PASSWORD: secrets[1] } }, b: IDLER },
  });
  expect(await runCli(["pause", "--url", first.url])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("server.token"),
  });
  expect((await first.cli(["pause", "c"])).code).toBe(2);
  await first.cli(["pause", "b"]);
  expect((await first.cli(["roll", "b"])).stderr).toContain("b is paused, so none of its workers");
  await first.cli(["pin", "a", "1", "--until", "1h"]);
  const env = await waitFor("the worker's variables", () => {
    const text = readFileSync(join(first.folder, "pools/a/env"), "utf8");
    return /^POOLWRIGHT_TOKEN=.+\n/m.test(text) && text;
  });
  expect(env).toContain(`POOLWRIGHT_URL=${first.url}\n`);
  expect(env).not.toContain(secrets[0]);
  secrets.push(/^POOLWRIGHT_TOKEN=(.+)/m.exec(env)?.[1] ?? "");

  const [old] = await waitFor("the worker", async () => (await workerIds(first))[0]?.split(" "));
  await first.cli(["roll", "a"]);
  await waitFor(
    "a new worker in its place",
    async () => !["", old].includes((await workerIds(first)).slice(0, 1).join()),
  );
  const paths = ["/api/status", "/api/snapshot", "/api/dashboard/overview", "/metrics"];
  const served = await Promise.all(paths.map(async (path) => (await fetch(first.url + path)).text()));
  const names = readdirSync(first.stateDir, { recursive: true, encoding: "utf8" });
  // Folders cannot be read, and the daemon's drafts come and go.
  const textOf = (name: string) => readFile(join(first.stateDir, name), "latin1").catch(() => "");
  const stored = await Promise.all(names.filter((name) => !name.startsWith("bin/")).map(textOf));
  expect(stored.join()).toContain("SQLite format");
  const everything = [...served, first.output.stderr, ...stored].join();
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);

  await first.stop();
  expect(JSON.parse((await first.cli(["snapshot"])).stdout)).toMatchObject({
    pools: [{ pinned: 1 }, { paused: true }],
    workers: [],
  });
  const second = await startDaemon(first);
  expect((await second.status()).pools).toMatchObject([{ pin: { workers: 1 } }, { paused: true }]);
});

it("refuses a second daemon on its folder, but not a dry run, which starts nothing", async () => {
  const daemon = await startDaemon({ settings: NODE, pools: { a: { ...IDLER, min: 1 } } });
  const refused = await daemon.cli(["run", "--set", "server.port=0"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("another daemon is already running") });

  const pools = tempFolder({ "a/worker.yml": JSON.stringify({ ...IDLER, min: 2 }) });
  const dry = await startDaemon(daemon, { args: ["--dry-run", "--set", `pools.dir=${pools}`] });
  expect((await logged(dry, "would-act")).msg).toContain("would start 1 worker of a");
  expect(snapshotFromForm(await dry.get("/api/snapshot"), "served").workers).toHaveLength(1);
  const before = await workerIds(daemon);
  expect(await dry.stop()).toBe(0);
  expect([await workerIds(daemon), before.length]).toEqual([before, 1]);
});

it("reloads its settings on SIGHUP, and keeps the old ones when the new are invalid", async () => {
  const daemon = await startDaemon({ settings: NODE });
  const reloadWith = async (lines: string, event: string) => {
    appendFileSync(daemon.config, lines);
    daemon.child.kill("SIGHUP");
    return logged(daemon, event);
  };
  const goal = async () => (await daemon.get("/api/snapshot")).settings["scaling.goal"];
  await reloadWith("scaling.goal=shortest-wait\n", "reloaded");
  await waitFor("the new goal", async () => (await goal()) === "shortest-wait");
  expect((await reloadWith("scaling.goal=finish-together\nscaling.x=1\n", "reload-refused")).msg).toContain(
    "scaling.x",
  );
  const sinceMs = Date.now();
  await waitFor("an iteration", async () => ((await daemon.status()).iteratedAtMs ?? 0) > sinceMs);
  expect(await goal()).toBe("shortest-wait");
});

it("gives Nomad's jobs the tasks.max-duration of the last reload", async () => {
  const nomad = mockNomad([mockNode("n1")]);
  const { address, close } = await listen(nomad.listener);
  onTestFinished(close);
  const daemon = await startDaemon({
    settings: { "cluster.type": "nomad", "cluster.url": `http://${address}`, "leader.election": "file" },
    pools: { a: IDLER },
  });
  appendFileSync(daemon.config, "tasks.max-duration=20h\n");
  daemon.child.kill("SIGHUP");
  await logged(daemon, "reloaded");
  daemon.writePool("a", { ...IDLER, min: 1 });
  const job = await waitFor("a job", () => nomad.jobs[0]);
  expect(job.TaskGroups[0].Tasks[0].KillTimeout).toBe(20 * 3600e9);
});

it("refuses state of a newer version untouched, and sets damaged state aside", async () => {
  const newer = '{"version":99}';
  const installation = await configure({ pools: { a: { ...IDLER, min: 1 } }, files: { "state/scaler.json": newer } });
  expect(await installation.cli(["run"])).toMatchObject({ code: 2, stderr: expect.stringContaining("newer") });
  expect(readFileSync(join(installation.stateDir, "scaler.json"), "utf8")).toBe(newer);

  writeFiles(installation.stateDir, { "scaler.json": '{"vers' });
  const daemon = await startDaemon(installation);
  await untilWorkers(daemon, 1);
  expect(daemon.output.stderr).toMatch(/damaged and was set aside as .*scaler\.json\.damaged-/);
});

it("submits a batch on its schedule", async () => {
  const batches = [{ name: "often", at: "* * * * * *", timezone: "UTC", input: "in.txt", packageSize: 2 }];
  const daemon = await startDaemon({
    pools: { a: { ...IDLER, max: 0, batches } },
    files: { "pools/a/in.txt": "1\n2\n3\n" },
  });
  const { batch } = await logged(daemon, "batch-scheduled");
  expect(await daemon.get(`/v1/batches/${batch}`)).toMatchObject({ name: "often", pool: "a", total: 2 });
});

it("serves HTTPS, which commands trust through the settings", async (context) => {
  context.skip(!OPENSSL, "needs openssl to make a certificate");
  const { folder, config, cli } = await configure({
    settings: { "server.tls-cert-file": "cert.pem", "server.tls-key-file": "key.pem" },
  });
  selfSignedCertificate(folder);
  const { output } = startCli(["run", "--config", config]);
  await waitFor("the daemon to listen", () => output.stderr.includes("listening on https://"));
  expect(JSON.parse((await cli(["status", "--json"])).stdout).role).toBe("leader");
});
