import { execFileSync } from "node:child_process";
import { chownSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { PostgresDatabase } from "../../src/sql/postgres.js";
import { PostgresConnections } from "../../src/sql/postgres-connections.js";
import { PostgresLease } from "../../src/state/postgres-lease.js";
import { startBlackHole } from "../support/black-hole.js";
import { OPENSSL } from "../support/certificate.js";
import { tempFolder } from "../support/files.js";
import { PGBOUNCER, startPgBouncer } from "../support/pgbouncer.js";
import { POSTGRES, type PostgresServer, sql, startPostgres } from "../support/postgres.js";
import { waitFor } from "../support/wait.js";
import { done, startMaster } from "./support.js";

/** A self-signed certificate for `localhost`. */
function makeCertificate(folder: string) {
  const [key, certificate] = [join(folder, "server.key"), join(folder, "server.crt")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", certificate], { stdio: "ignore" });
  const { uid, gid } = statSync(folder);
  chownSync(key, uid, gid);
  return certificate;
}

async function isEncrypted(url: string) {
  const database = new PostgresDatabase(url);
  const query = database.query({ sql: "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()" });
  return (await query.finally(() => database.close()))[0][0];
}

describe.skipIf(!POSTGRES)("connections to PostgreSQL", () => {
  let server: PostgresServer;
  beforeAll(async () => {
    server = await startPostgres();
  });
  afterAll(() => server?.stop());

  it.skipIf(!OPENSSL)("read sslmode as psql does", async () => {
    const url = await server.freshUrl();
    expect(await isEncrypted(`${url}&sslmode=prefer`)).toBe(false);
    await expect(isEncrypted(`${url}&sslmode=require`)).rejects.toThrow("does not support SSL");

    const [{ data_directory }] = await sql(url, "SHOW data_directory");
    const [own, other] = [data_directory, tempFolder()].map((folder) => `sslrootcert=${makeCertificate(folder)}`);
    for (const step of ["ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()"]) await sql(url, step);
    await waitFor("TLS to be the default", () => isEncrypted(url));
    for (const mode of ["disable", "allow"]) expect(await isEncrypted(`${url}&sslmode=${mode}`), mode).toBe(false);
    for (const mode of ["prefer", "require", "no-verify", `verify-ca&${own}`]) {
      expect(await isEncrypted(`${url}&sslmode=${mode}`), mode).toBe(true);
    }
    expect(await isEncrypted(`${url.replace("127.0.0.1", "localhost")}&sslmode=verify-full&${own}`)).toBe(true);
    for (const mode of ["verify-full", "verify-ca", `verify-full&${own}`, `require&${other}`]) {
      await expect(isEncrypted(`${url}&sslmode=${mode}`), mode).rejects.toThrow(/certificate|altnames/);
    }
    await expect(isEncrypted(`${url}&sslmode=required`)).rejects.toThrow("sslmode must be one of");
  });

  it.skipIf(!PGBOUNCER)("hold the lease and the tasks through PgBouncer", async () => {
    const url = await startPgBouncer(await server.freshUrl());
    const lease = new PostgresLease({ url, stateDir: tempFolder() });
    expect(await lease.acquire()).toBe(true);
    await lease.release();
    const master = await startMaster({ type: "postgres", url });
    const id = await master.submit(["a"]);
    await master.report("w", done((await master.take("w"))[0], "A"));
    expect(String(await master.output(id))).toBe("A");
  });

  it("that go silent are replaced, with a warning and no task lost, while a slow statement is waited for", async () => {
    const slow = new PostgresDatabase(await server.freshUrl());
    onTestFinished(() => slow.close());
    const sleeping = slow.query({ sql: "SELECT 1 FROM pg_sleep(4)" });
    const hole = await startBlackHole(await server.freshUrl());
    const master = await startMaster({ type: "postgres", url: hole.url });
    const id = await master.submit(["a"]);
    const [task] = await master.take("w");
    hole.swallowOpenConnections();
    await expect(master.report("w", done(task, "A"))).rejects.toThrow("an open connection stopped answering");
    await master.report("w", done(task, "A"));
    expect(String(await master.output(id))).toBe("A");
    expect(master.events).toContainEqual({ type: "warning", message: expect.stringContaining("stopped answering") });
    expect(await sleeping).toEqual([[1]]);
  });

  it("that go silent within a transaction leave no lock behind", async () => {
    const url = await server.freshUrl();
    const hole = await startBlackHole(url);
    const connections = new PostgresConnections(hole.url, 60_000);
    onTestFinished(() => connections.close());
    const transaction = connections.use(async (run) => {
      await run("BEGIN; SELECT pg_advisory_xact_lock(7)");
      hole.swallowOpenConnections();
      await run("COMMIT");
    });
    await expect(transaction).rejects.toThrow("stopped answering");
    await waitFor("the lock", async () => (await sql(url, "SELECT pg_try_advisory_xact_lock(7) AS got"))[0].got);
  });
});
