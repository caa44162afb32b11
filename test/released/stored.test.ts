import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { configure, startDaemon } from "../support/daemon.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { startFakeMarathon } from "../support/marathon/fake.js";
import { NOMAD, startNomad } from "../support/nomad.js";
import { POSTGRES, sql } from "../support/postgres.js";
import { sharedPostgresSchema } from "../support/shared-postgres.js";
import { waitFor } from "../support/wait.js";
import { storedFiles, storedJson, storedPath } from "./fixtures.js";
import * as given from "./installation.js";

const { call, control, succeed } = given;
const pinOf = (workers: number) => ({ workers, untilMs: Date.parse(given.PINNED_UNTIL) });

async function expectTaskStoreWhole(daemon) {
  const task = (number: number) => daemon.get(`/v1/tasks?pool=upper&number=${number}`);
  expect(await daemon.pool("upper")).toMatchObject({ paused: true, ready: 3 });
  expect(await daemon.pool("manual")).toMatchObject({ pin: pinOf(0) });
  expect(await task(1)).toMatchObject({ state: "done", result: btoa("FIRST\n") });
  expect(await task(2)).toMatchObject({ state: "failed", error: expect.stringContaining("no good") });
  expect(await call(daemon, "GET /v1/batches/finished/results")).toBe("A\nB\n");
  await control(daemon, { type: "resume", pool: "upper" });
  await waitFor("the later stage", async () => (await daemon.get("/v1/batches/next")).state === "done");
  expect(await call(daemon, "GET /v1/batches/next/results")).toBe("C\nD\n");
  expect(await waitFor("the task that was ready", async () => (await task(3)).result)).toBe(btoa("THIRD\n"));
}

describe("the state folder of a daemon that was killed", () => {
  it("keeps its controls, error mode and estimates, and its workers with their pills", async () => {
    const daemon = await given.reopenLocal();
    const then = Object.fromEntries(storedJson("status.json").pools.map((pool) => [pool.name, pool]));
    expect(await daemon.pool("steady")).toMatchObject({ pin: pinOf(1), workers: { draining: 0 } });
    expect(await daemon.pool("steady")).not.toHaveProperty("roll");
    expect(await daemon.pool("stubborn")).toMatchObject({ pin: pinOf(0), workers: { draining: 1 } });
    expect((await daemon.pool("broken")).errorMode.cause).toContain("no licence");
    expect((await daemon.pool("upper")).startupMs).toBeCloseTo(then.upper.startupMs);
    expect((await daemon.get("/api/snapshot")).workers.map(({ id }) => id)).toEqual(
      expect.arrayContaining([daemon.workers.steady.id, daemon.workers.stubborn.id]),
    );
    expect(JSON.stringify(daemon.logs())).not.toMatch(/damaged/);
  });

  it("keeps its tasks and batches", async () => {
    await expectTaskStoreWhole(await given.reopenLocal());
  });

  it("accepts its workers' credentials, and makes up the scheduled batch that it missed", async () => {
    const daemon = await given.reopenLocal();
    const { signedWithKeyFile } = storedJson("credential.json");
    expect(await call(daemon, "GET /v1/worker/pill", undefined, signedWithKeyFile)).toMatchObject({ pill: false });
    await waitFor("the scheduled batch", async () => (await daemon.pool("nightly")).ready === 1);
  });

  it("keeps its journal, for replay and record", async () => {
    const { installation } = await given.restoreLocal();
    const print = (...args) => succeed([...args, "--config", installation.config], { env: given.clockAt() });
    const actions = storedJson("actions.json");
    expect(JSON.parse(await print("replay", "--list", "--json"))).toEqual(
      expect.arrayContaining(actions.map((action) => expect.objectContaining(action))),
    );
    // A later planner may decide otherwise, so only the snapshot is promised.
    const cwd = tempFolder({ "first.json": await print("replay", "1", "--snapshot") });
    expect(JSON.parse(await succeed(["plan", "first.json", "--json"], { cwd })).targets).toMatchObject({ steady: 1 });
    writeFiles(cwd, { "again.yml": await print("record", "--since", "2h") });
    const [{ tasks }] = JSON.parse(await succeed(["simulate", "again.yml", "--json"], { cwd }));
    expect(tasks).toBeGreaterThanOrEqual(4);
  });
});

it("a snapshot is planned", async () => {
  const { targets } = JSON.parse(await succeed(["plan", storedPath("snapshot.json"), "--json"]));
  expect(targets).toMatchObject({ steady: 1, stubborn: 0, upper: 0, manual: 0 });
});

it("a recording is simulated", async () => {
  const [{ tasks }] = JSON.parse(await succeed(["simulate", storedPath("recording.yml"), "--json"]));
  expect(tasks).toBe(7);
});

it("a batch run resumes, with the results in its store and in files", async () => {
  const cwd = tempFolder({ ...given.BATCH_INPUT, ...storedFiles("batch-run", "state"), mended: "" });
  await succeed(given.BATCH_RUN, { cwd, env: given.clockAt() });
  expect(readFileSync(join(cwd, "ran"), "utf8")).toBe("3\n");
  expect(readFileSync(join(cwd, "out.txt"), "utf8")).toBe(`${"y\n".repeat(150_000)}a\nb\nc\n`);
});

describe("apps on Marathon", () => {
  const apps = () => storedJson("marathon-apps.json");
  const start = async (fake) => {
    const { settings, pools } = given.onMarathon(fake);
    return startDaemon({ settings: { ...settings, "server.token": "the-operators-token" }, pools });
  };

  it("are still ours, and their credentials hold", async () => {
    const fake = await startFakeMarathon({ agents: given.MARATHON_AGENTS });
    for (const app of apps()) fake.call("POST", "/v2/apps", { ...app, args: ["sleep", "3600"] });
    await waitFor("the apps to run", () => fake.world.deployments.length === 0);
    const daemon = await start(fake);
    const { workers } = await daemon.get("/api/snapshot");
    expect(workers.map(({ id, pool }) => [id, pool]).sort()).toEqual(
      apps()
        .map(({ env }) => [env.POOLWRIGHT_WORKER_ID, env.POOLWRIGHT_POOL])
        .sort(),
    );
    expect((await daemon.status()).pools.filter(({ roll }) => roll)).toEqual([]);
    const token = apps()[0].env.POOLWRIGHT_TOKEN;
    expect(await call(daemon, "GET /v1/worker/pill", undefined, token)).toMatchObject({ pill: false });
  });

  it("are launched as before: an unchanged worker.yml has the same revision and variables", async () => {
    const fake = await startFakeMarathon({ agents: given.MARATHON_AGENTS, manual: true });
    await start(fake);
    await waitFor("an app for each pool", () => fake.world.apps.size === apps().length);
    const launched = [...fake.world.apps.values()].map(({ definition }) => definition);
    for (const { labels, args, container, env } of apps()) {
      const { POOLWRIGHT_WORKER_ID, POOLWRIGHT_TOKEN, POOLWRIGHT_URL, POOLWRIGHT_URLS, ...sameEachTime } = env;
      const today = launched.find((app) => app.labels.POOLWRIGHT_POOL === labels.POOLWRIGHT_POOL);
      // In a Mesos container, 0.1.0 named no executable for its `args`, so they never ran as the command.
      const program = container?.type === "MESOS" ? { cmd: `exec '${args.join("' '")}'` } : { args };
      expect(today).toMatchObject({ labels, ...program, env: sameEachTime });
      expect(Object.keys(today.env)).toEqual(expect.arrayContaining(Object.keys(env)));
    }
  });
});

it.skipIf(!NOMAD)("jobs on Nomad are still ours, and the state in its variable opens", async () => {
  const nomad = await startNomad({ clients: 1 });
  onTestFinished(nomad.stop);
  const { nomadVersion, nodeId, state, jobs } = storedJson("nomad.json");
  await nomad.api("PUT", "/v1/var/scaler/released/state", { Items: state });
  for (const job of [given.NOMAD_TEMPLATE, ...jobs]) {
    await nomad.api("POST", "/v1/jobs", { Job: JSON.parse(JSON.stringify(job).replaceAll(nodeId, nomad.nodeIds[0])) });
  }
  const stubs = () => nomad.api("GET", "/v1/jobs?prefix=released.");
  await waitFor("both workers", async () => (await stubs()).every(({ Status }) => Status === "running"));
  const daemon = await startDaemon(given.onNomad(nomad));
  expect(await daemon.pool("upper")).toMatchObject({ paused: true });
  const { workers } = await daemon.get("/api/snapshot");
  expect(workers.map(({ id }) => `released.${id}`)).toEqual(expect.arrayContaining(jobs.map(({ ID }) => ID)));
  // Another version of Nomad fills other defaults into the template, which is a change to it.
  const isSameNomad = (await nomad.api("GET", "/v1/nodes"))[0].Version === nomadVersion;
  for (const name of isSameNomad ? ["steady", "cloned"] : ["steady"]) {
    expect(await daemon.pool(name)).toMatchObject({ pin: pinOf(1), workers: { draining: 0 } });
    expect(await daemon.pool(name)).not.toHaveProperty("roll");
  }
  // A job of a later format is refused. That is checked here, so that Nomad starts only once.
  const newer = { ...jobs[0], ID: "released.newer", Meta: { ...jobs[0].Meta, poolwright_format: "2" } };
  await nomad.api("POST", "/v1/jobs", { Job: newer });
  await waitFor("the refusal", async () => (await daemon.status()).warnings.join().includes("newer version"));
});

it.skipIf(!POSTGRES)("tables in PostgreSQL keep the lease, the state and the tasks", async () => {
  const url = await sharedPostgresSchema();
  await sql(url, readFileSync(storedPath("postgres.sql"), "utf8"));
  await sql(url, "UPDATE poolwright_lease SET expires = now() + interval '1 hour'");
  const daemon = await startDaemon(await configure(given.onPostgres(url)));
  expect(await daemon.status()).toMatchObject({ role: "standby" });
  await sql(url, "UPDATE poolwright_lease SET expires = now()");
  await waitFor("the daemon to lead", async () => (await daemon.pool("upper"))?.ready);
  await expectTaskStoreWhole(daemon);
});
