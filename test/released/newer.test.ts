import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, it } from "vitest";
import { runCli } from "../support/cli.js";
import { configure, startDaemon } from "../support/daemon.js";
import { tempFolder } from "../support/files.js";
import { startFakeMarathon } from "../support/marathon/fake.js";
import { POSTGRES, sql } from "../support/postgres.js";
import { sharedPostgresSchema } from "../support/shared-postgres.js";
import { storedFiles, storedJson, storedPath } from "./fixtures.js";
import * as given from "./installation.js";

// The tests of each store cover the formats that have had a version mark from the start. These cover the others.

const REFUSED = { code: 2, stderr: expect.stringContaining("newer") };

it("worker.key", async () => {
  const key = "version 2\nsomething else\n";
  const { cli, stateDir } = await configure({ files: { "state/worker.key": key } });
  expect(await cli(["run"])).toMatchObject(REFUSED);
  expect(readFileSync(join(stateDir, "worker.key"), "utf8")).toBe(key);
});

it("a recording", async () => {
  const cwd = tempFolder({ "day.yml": `version: 2\n${readFileSync(storedPath("recording.yml"))}` });
  expect(await runCli(["simulate", "day.yml"], { cwd })).toMatchObject(REFUSED);
});

it("the results of a batch run, whose version is that of the store that names them", async () => {
  const files = storedFiles("batch-run", "state");
  const cwd = tempFolder({ ...given.BATCH_INPUT, ...files, mended: "" });
  const database = new Database(join(cwd, "state/batch.db"));
  database.exec("UPDATE poolwright_master SET version = 99");
  database.close();
  expect(await runCli(given.BATCH_RUN, { cwd })).toMatchObject(REFUSED);
  const [name, bytes] = Object.entries(files).find(([name]) => name.includes("batch-results"));
  expect(readFileSync(join(cwd, name)).equals(bytes)).toBe(true);
});

it("an app on Marathon, beside which nothing is started or stopped", async () => {
  const fake = await startFakeMarathon({ agents: given.MARATHON_AGENTS, manual: true });
  const [app] = storedJson("marathon-apps.json");
  fake.call("POST", "/v2/apps", { ...app, labels: { ...app.labels, POOLWRIGHT_FORMAT: "2" } });
  const daemon = await startDaemon(given.onMarathon(fake));
  expect((await daemon.status()).warnings).toContainEqual(expect.stringContaining("newer version"));
  expect([...fake.world.apps.keys()]).toEqual([app.id]);
});

it.skipIf(!POSTGRES).each(["poolwright_lease", "poolwright_state"])("the table %s", async (table) => {
  const url = await sharedPostgresSchema();
  await sql(url, readFileSync(storedPath("postgres.sql"), "utf8"));
  await sql(url, "UPDATE poolwright_lease SET expires = now()");
  await sql(url, `ALTER TABLE ${table} ADD COLUMN version INTEGER DEFAULT 2`);
  const before = await sql(url, `SELECT * FROM ${table}`);
  const { cli } = await configure(given.onPostgres(url));
  expect(await cli(["run"])).toMatchObject(REFUSED);
  expect(await sql(url, `SELECT * FROM ${table}`)).toEqual(before);
});
