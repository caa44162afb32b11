import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { runCli } from "../support/cli.js";
import { startDaemon } from "../support/daemon.js";
import { tempFolder } from "../support/files.js";
import { startFakeMarathon } from "../support/marathon/fake.js";
import { startNomad } from "../support/nomad.js";
import { POSTGRES, sql, startPostgres } from "../support/postgres.js";
import { waitFor } from "../support/wait.js";
import { filesIn, store, storeJson } from "./fixtures.js";
import * as given from "./installation.js";

// Has a release write one of everything that it stores. README.md says how to run it.

const { call, control, pin, succeed } = given;
const NOT_KEPT = /\.lock$|-shm$|\.log$|^daemon\.url$|^bin\//;

function storeFolder(name: string, folder: string) {
  for (const [file, bytes] of Object.entries(filesIn(folder)))
    if (!NOT_KEPT.test(file)) store(`${name}/${file}`, bytes);
}

/** Leaves tasks and batches that are done, failed and ready, in a pool that is paused. */
async function fillTaskStore(daemon) {
  const publish = (...texts) => call(daemon, "POST /v1/tasks", { pool: "upper", payloads: texts.map(btoa) });
  await publish("first", "bad");
  await call(daemon, "POST /v1/batches?pool=upper&name=finished&packageSize=1", "a\nb\n");
  await waitFor("the pool to finish and shrink", async () => {
    const { workers } = await daemon.pool("upper");
    return (await daemon.get("/v1/batches/finished")).state === "done" && !Object.values(workers).some(Boolean);
  });
  await control(daemon, { type: "pause", pool: "upper" });
  await pin(daemon, "manual", 0);
  await publish("third");
  await call(daemon, "POST /v1/batches?pool=upper&name=open&packageSize=1", "c\nd\n");
  await call(daemon, "POST /v1/batches?pool=upper&name=next&after=open");
}

it("a local installation", async () => {
  const env = given.clockAt(given.CAPTURED_AT);
  const daemon = await startDaemon(given.LOCAL, { env });
  await pin(daemon, "stubborn", 1);
  await control(daemon, { type: "roll", pool: "steady" });
  await fillTaskStore(daemon);
  await pin(daemon, "stubborn", 0);
  await waitFor("error mode, a pill and the end of the roll", async () => {
    const [broken, stubborn, steady] = await Promise.all(["broken", "stubborn", "steady"].map(daemon.pool));
    return broken.errorMode && stubborn.workers.draining === 1 && !steady.roll && steady.workers.draining === 0;
  });
  const print = (...args) => succeed([...args, "--config", daemon.config], { env });
  store("snapshot.json", await print("replay", "--snapshot"));
  store("recording.yml", await print("record", "--since", "1h"));
  storeJson("actions.json", JSON.parse(await print("replay", "--list", "--json")));
  await pin(daemon, "steady", 1);
  storeJson("status.json", await daemon.status());
  await daemon.stop("SIGKILL");
  const records = Object.entries(filesIn(daemon.stateDir))
    .filter(([name]) => /\/(steady|stubborn)-\w+\.json$/.test(name))
    .map(([, bytes]) => JSON.parse(`${bytes}`));
  const { pid } = records.find(({ pool }) => pool === "steady");
  const variables = execFileSync("ps", ["eww", "-o", "command=", "-p", `${pid}`], { encoding: "utf8" });
  for (const record of records) process.kill(-record.pid, "SIGKILL");
  storeJson("credential.json", { signedWithKeyFile: /POOLWRIGHT_TOKEN=(\S+)/.exec(variables)[1] });
  storeFolder("state", daemon.stateDir);
});

it("a batch run that has failed", async () => {
  const cwd = tempFolder(given.BATCH_INPUT);
  expect(await runCli(given.BATCH_RUN, { cwd, env: given.clockAt(given.CAPTURED_AT) })).toMatchObject({ code: 1 });
  storeFolder("batch-run", join(cwd, "state"));
});

it("apps on Marathon", async () => {
  const fake = await startFakeMarathon({ agents: given.MARATHON_AGENTS, manual: true });
  const { settings, pools } = given.onMarathon(fake);
  await startDaemon({ settings: { ...settings, "server.token": "the-operators-token" }, pools });
  await waitFor("an app for each pool", () => fake.world.apps.size === Object.keys(pools).length);
  storeJson(
    "marathon-apps.json",
    [...fake.world.apps.values()].map(({ definition }) => definition),
  );
});

it("jobs and variables on Nomad", async () => {
  const nomad = await startNomad({ clients: 1 });
  onTestFinished(nomad.stop);
  await nomad.api("POST", "/v1/jobs", { Job: given.NOMAD_TEMPLATE });
  const daemon = await startDaemon(given.onNomad(nomad));
  for (const pool of ["steady", "cloned"]) await pin(daemon, pool, 1);
  await control(daemon, { type: "pause", pool: "upper" });
  const stubs = () => nomad.api("GET", "/v1/jobs?prefix=released.");
  await waitFor("both workers", async () => (await stubs()).filter(({ Status }) => Status === "running").length === 2);
  await daemon.stop();
  storeJson("nomad.json", {
    nomadVersion: (await nomad.api("GET", "/v1/nodes"))[0].Version,
    nodeId: nomad.nodeIds[0],
    state: (await nomad.api("GET", "/v1/var/scaler/released/state")).Items,
    jobs: await Promise.all((await stubs()).map(({ ID }) => nomad.api("GET", `/v1/job/${ID}`))),
  });
});

it("tables in PostgreSQL", async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.stop);
  const url = await postgres.freshUrl();
  const daemon = await startDaemon(given.onPostgres(url));
  await fillTaskStore(daemon);
  await daemon.stop("SIGKILL");
  const [[schema]] = (await sql(url, "SELECT current_schema()")).map(Object.values);
  const flags = ["--inserts", "--no-owner", "--no-privileges", "--table", `${schema}.*`];
  const dump = execFileSync(join(dirname(realpathSync(POSTGRES)), "pg_dump"), [...flags, url], { encoding: "utf8" });
  const statements = dump.split("\n").filter((line) => !/^(--|SET |SELECT |\\|$)/.test(line));
  store("postgres.sql", `${statements.join("\n").replaceAll(`${schema}.`, "")}\n`);
});
