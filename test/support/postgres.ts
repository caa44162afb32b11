import { execFile, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chownSync, cpSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { freePorts } from "./ports.js";
import { findProgram } from "./programs.js";
import { endService, startService } from "./service.js";
import { waitFor } from "./wait.js";

/** For `describe.skipIf(!POSTGRES)`. */
export const POSTGRES = findProgram("initdb");
export const POSTGRES_PASSWORD = "not-for-the-logs";

/** PostgreSQL refuses to run as root. */
const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

/** The folder of its programs, copied where that user cannot reach the installation. */
function reachablePrograms(folder: string) {
  const installed = dirname(realpathSync(POSTGRES));
  if (spawnSync(join(installed, "initdb"), ["--version"], { ...USER, cwd: folder }).status === 0) return installed;
  for (const part of ["bin", "lib", "share"]) {
    cpSync(join(installed, "..", part), join(folder, part), { recursive: true, verbatimSymlinks: true });
  }
  return join(folder, "bin");
}

export async function sql(url: string, text: string) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** The URL of an empty schema, which is far cheaper than a database. */
export async function freshSchema(serverUrl: string) {
  const schema = `test_${randomBytes(6).toString("hex")}`;
  await sql(serverUrl, `CREATE SCHEMA ${schema}`);
  return `${serverUrl}?options=-csearch_path%3D${schema}`;
}

export type PostgresServer = Awaited<ReturnType<typeof startPostgres>>;

/** A server on loopback. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-postgres-"));
  if (USER.uid) chownSync(folder, USER.uid, USER.gid);
  const bin = reachablePrograms(folder);
  const options = { ...USER, cwd: folder };
  const init = ["-D", "data", "-U", "poolwright", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
  await promisify(execFile)(join(bin, "initdb"), init, options);
  const port = await freePorts();
  const server = startService(
    join(bin, "postgres"),
    ["-D", "data", "-h", "127.0.0.1", "-p", `${port}`, "-k", ""],
    options,
  );
  const urlOf = (database: string) => `postgres://poolwright:${POSTGRES_PASSWORD}@127.0.0.1:${port}/${database}`;
  await waitFor("PostgreSQL to start", () => sql(urlOf("postgres"), "SELECT 1"));
  return {
    url: urlOf("postgres"),
    freshUrl: () => freshSchema(urlOf("postgres")),
    async stop() {
      // SIGTERM alone would wait for every idle connection to close.
      server.kill("SIGINT");
      await endService(server);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
