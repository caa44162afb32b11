import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import Sqlite from "libsql";
import { expect, it } from "vitest";
import { storedTasks } from "../../src/queues/embedded/stored.js";
import { SqliteDatabase } from "../../src/sql/sqlite.js";
import { publish } from "../../src/tasks/batches/submit.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract } from "../contracts/queues.js";
import { taskStoreContract } from "../contracts/task-store.js";
import { openRouter } from "../queues/servers.js";
import { done, sqliteLocation, startMaster } from "./support.js";

taskStoreContract("SQLite", () => {
  const location = sqliteLocation();
  return { location, query: (sql) => new Sqlite(location.file).prepare(sql).all() };
});

const TRAITS = { inFlight: true, counters: true, activity: true, redelivers: true, missing: false, remote: false };

queuesContract("the embedded task service", TRAITS, async () => {
  const master = await startMaster();
  return {
    queues: openRouter({ tasks: master.service }),
    pool: (name) => poolSpec(name),
    publish: async (pool, count) => publish(await master.session(), pool, Array(count).fill(Buffer.alloc(0))),
    async take({ queue }, id) {
      const { tasks } = await master.call(id, { worker: { id, queue, node: "n" }, max: 1 });
      return { finish: () => master.report(id, done(tasks[0])) };
    },
  };
});

it("creates and changes no file by reading", async () => {
  const master = await startMaster();
  const { file } = master.location;
  const queues = openRouter({ tasks: storedTasks(master.location) });
  expect(await queues.check([poolSpec("pool")])).toEqual([]);
  expect(readdirSync(dirname(file))).toEqual([]);
  await master.submit(["a"]);
  await master.service.close();
  const [bytes, names] = [readFileSync(file), readdirSync(dirname(file))];
  await queues.read([poolSpec("pool")]);
  expect(readFileSync(file).equals(bytes)).toBe(true);
  expect(names).toEqual(expect.arrayContaining(readdirSync(dirname(file))));
});

it("reads a damaged file as unknown, never as empty", async () => {
  const location = sqliteLocation();
  writeFileSync(location.file, "not a database, but long enough to be read as one".repeat(20));
  for (const tasks of [storedTasks(location), (await startMaster(location)).service]) {
    const reading = (await openRouter({ tasks }).read([poolSpec("pool")])).get("pool");
    expect(reading).toEqual({ kind: "unknown", cause: expect.stringContaining(location.file) });
  }
});

it("takes no more writes once its file was deleted under it", async () => {
  const location = sqliteLocation();
  const database = new SqliteDatabase(location.file, false);
  await database.transaction([{ sql: "CREATE TABLE a (b)" }], () => []);
  rmSync(dirname(location.file), { recursive: true });
  await expect(database.transaction([{ sql: "INSERT INTO a VALUES (1)" }], () => [])).rejects.toThrow("deleted");
  await expect(database.hasTable("a")).rejects.toThrow("deleted while in use");
  await database.close();
});
