import { describe, expect, it } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { PGBOUNCER, startPgBouncer } from "../support/pgbouncer.js";
import { freePorts } from "../support/ports.js";
import { POSTGRES, POSTGRES_PASSWORD, sql } from "../support/postgres.js";
import { sharedPostgresSchema, sharedPostgresUrl } from "../support/shared-postgres.js";
import { openRouter, readOne } from "./servers.js";

const QUERY = `
  SELECT kind AS queue,
    count(*) FILTER (WHERE state = 'new') AS ready,
    count(*) FILTER (WHERE state = 'running') AS in_flight,
    count(*) FILTER (WHERE state = 'failed') AS failed,
    count(*) AS published,
    count(*) FILTER (WHERE state = 'done') AS completed,
    extract(epoch FROM now() - min(added_at) FILTER (WHERE state = 'new')) AS oldest_seconds
  FROM jobs WHERE kind = ANY($1) GROUP BY kind;`;

const poolOf = (url: string, query: string, name = "q") => poolSpec(name, { source: { type: "postgres", url, query } });

async function withTable() {
  const url = await sharedPostgresSchema();
  await sql(
    url,
    "CREATE TABLE jobs (id serial, kind text, state text DEFAULT 'new', added_at timestamptz DEFAULT now())",
  );
  return url;
}

describe.skipIf(!POSTGRES)("a query of the user's own", () => {
  const read = (query: string, url = sharedPostgresUrl(), options = {}) =>
    readOne(openRouter(options), poolOf(url, query));

  const traits = { inFlight: true, counters: true, activity: false, redelivers: false, missing: false, remote: true };
  queuesContract("a query", { ...traits, age: true, failures: "counted" }, async () => {
    const url = await withTable();
    return {
      queues: openRouter(),
      pool: (name) => poolOf(url, QUERY, name),
      publish: ({ queue }, count) =>
        sql(url, `INSERT INTO jobs (kind) SELECT '${queue}' FROM generate_series(1, ${count})`),
      async take({ queue }) {
        const [{ id }] = await sql(url, `SELECT min(id) AS id FROM jobs WHERE kind = '${queue}' AND state = 'new'`);
        const become = (state: string) => sql(url, `UPDATE jobs SET state = '${state}' WHERE id = ${id}`);
        await become("running");
        return { finish: () => become("done"), fail: () => become("failed") };
      },
      unreachablePool: async () => poolOf(`postgres://me:${SECRET}@127.0.0.1:${await freePorts()}/jobs`, QUERY),
    };
  });

  it.each([
    ["SELECT count(*) FROM generate_series(1, 3)", { ready: 3, inFlight: null }],
    ['SELECT 2 AS "Ready", 1 AS "inFlight", 4 AS cap -- a comment', { ready: 2, inFlight: 1, cap: { tasks: 4 } }],
    ["SELECT 'q' AS queue, count(*) FROM generate_series(1, 2) ; ", { ready: 2 }],
    ["SELECT sum(1) AS ready WHERE false", { ready: 0 }],
    ["SELECT 'other' AS queue, 5 AS ready, 1 AS in_flight", { ready: 0, inFlight: 0 }],
  ])("reads %s", async (query, figures) => {
    expect(await read(query)).toMatchObject({ kind: "known", ...figures });
  });

  it.each([
    ["SELECT 1 AS ready WHERE false", "gives no row"],
    ["SELECT generate_series(1, 2) AS ready", "gives 2 rows"],
    ["SELECT generate_series(1, 1000000) AS ready", "more than 10000 rows"],
    ["SELECT 1 AS a, 2 AS b", "needs a column ready"],
    ["SELECT -1 AS ready", "cannot be read"],
    ["SELECT 'many' AS ready", "cannot be read"],
    ["SELECT count(*) FROM absent", 'relation "absent" does not exist'],
    ["SELECT count(*) WHERE 'q'::text = $1", "operator does not exist"],
  ])("is unknown, never zero, for %s", async (query, cause) => {
    const reading = await read(query);
    expect(reading).toEqual({ kind: "unknown", cause: expect.stringContaining(cause) });
    expect(reading.cause).not.toContain(POSTGRES_PASSWORD);
  });

  it("cannot write", async () => {
    const url = await withTable();
    await sql(url, "INSERT INTO jobs (kind) VALUES ('q')");
    await sql(url, "CREATE FUNCTION purge() RETURNS int LANGUAGE sql AS 'DELETE FROM jobs RETURNING 1'");
    const queries = [
      "SELECT purge() AS ready",
      "WITH gone AS (DELETE FROM jobs RETURNING 1) SELECT count(*) FROM gone",
      "SELECT 1) AS one; COMMIT; DELETE FROM jobs; SELECT * FROM (SELECT 1",
    ];
    for (const query of queries) expect(await read(query, url)).toMatchObject({ kind: "unknown" });
    expect(await sql(url, "SELECT kind FROM jobs")).toHaveLength(1);
  });

  it("is ended when it takes too long, and the other queries are still read", async () => {
    const url = sharedPostgresUrl();
    const pools = [poolOf(url, "SELECT 1 AS ready FROM pg_sleep(600)", "slow"), poolOf(url, "SELECT 7", "quick")];
    expect([...(await openRouter({ timeoutMs: 1500 }).read(pools)).values()]).toMatchObject([
      { kind: "unknown", cause: expect.stringContaining("did not end within 1500 ms") },
      { ready: 7 },
    ]);
  });

  it("is read for sixty pools with a query each, and slow ones leave only those behind them unknown", async () => {
    const url = sharedPostgresUrl();
    const quick = Array.from({ length: 60 }, (_, at) => poolOf(url, `SELECT ${at}`, `quick-${at}`));
    const readings = await openRouter({ timeoutMs: 60_000 }).read(quick);
    expect(quick.map(({ name }) => readings.get(name).ready)).toEqual([...quick.keys()]);
    const slow = Array.from({ length: 20 }, (_, at) => poolOf(url, `SELECT ${at} FROM pg_sleep(600)`, `slow-${at}`));
    const [first, ...others] = (await openRouter({ timeoutMs: 1500 }).read([quick[7], ...slow])).values();
    expect([first.ready, others.at(-1).cause]).toEqual([7, expect.stringContaining("other pools' queries took all")]);
  });

  it("is read beside a pool that has neither a query nor a kind, whichever comes first", async () => {
    const [sound, lacking] = [poolOf(sharedPostgresUrl(), "SELECT 7"), poolOf(sharedPostgresUrl(), undefined, "bare")];
    for (const pools of [
      [sound, lacking],
      [lacking, sound],
    ]) {
      expect(Object.fromEntries(await openRouter().read(pools))).toMatchObject({
        q: { ready: 7 },
        bare: { cause: expect.stringContaining("source.kind must be pg-boss or graphile-worker") },
      });
    }
  });

  it("does not count one figure for two queues", async () => {
    const pool = { ...poolOf(sharedPostgresUrl(), "SELECT 7"), lowerQueues: ["low"] };
    expect(await readOne(openRouter(), pool)).toMatchObject({ cause: expect.stringContaining("needs a column queue") });
  });

  it("is unknown for a user who is refused", async () => {
    const url = sharedPostgresUrl().replace("//poolwright:", "//stranger:");
    expect(await read("SELECT 1", url)).toEqual({ kind: "unknown", cause: expect.stringContaining("stranger") });
  });

  it.skipIf(!PGBOUNCER)("works through PgBouncer", async () => {
    expect(await read("SELECT 7", await startPgBouncer(sharedPostgresUrl()))).toMatchObject({ ready: 7 });
  });
});
