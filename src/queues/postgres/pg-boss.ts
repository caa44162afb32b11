import { failedTasksOf, type Layout, reportOf, type Select } from "./layout.js";

const CAUSE = "coalesce(output ->> 'message', output #>> '{value,message}', output ->> 'value', output::text)";

/** pg-boss 10 and later. It does not quote its schema's name either. */
export function pgBoss(schema = "pgboss"): Layout {
  return {
    async read(select, queues) {
      const { columns, rows } = await select(figuresQuery(schema, await columnsOf(select, schema)), [queues]);
      const byQueue = new Map(rows.map((row) => [row.queue, row]));
      return queues.map((queue) =>
        byQueue.has(queue)
          ? reportOf(columns, byQueue.get(queue), "its pg-boss policy runs one job at a time for each key")
          : { reading: { kind: "missing", cause: `pg-boss has no queue "${queue}" in the schema ${schema}` } },
      );
    },

    async failed(select, queue, limit) {
      const statement = `
        SELECT count(*) OVER () AS total, id, data::text AS payload, ${CAUSE} AS cause, retry_count + 1 AS attempts,
          completed_on AS failed_at
        FROM ${schema}.job WHERE name = $1 AND state = 'failed' ORDER BY completed_on DESC LIMIT $2`;
      return failedTasksOf((await select(statement, [queue, limit])).rows);
    },

    /** One more attempt each, as pg-boss's own `retry` gives. A job that was copied to a dead-letter queue stays. */
    async retry(select, queue) {
      const statement = `
        WITH retried AS (
          UPDATE ${schema}.job SET state = 'retry', retry_limit = retry_limit + 1, start_after = now(),
            completed_on = NULL, keep_until = now() + greatest(keep_until - start_after, interval '1 day')
          WHERE name = $1 AND state = 'failed' AND dead_letter IS NULL RETURNING 1)
        SELECT count(*) FROM retried`;
      return Number((await select(statement, [queue])).rows[0]?.count);
    },
  };
}

/** Versions differ in their columns. It is asked each time, because the workers migrate the schema when they start. */
async function columnsOf(select: Select, schema: string): Promise<Set<unknown>> {
  const statement = "SELECT attname FROM pg_attribute WHERE attrelid IN ($1::regclass, $2::regclass)";
  const { rows } = await select(statement, [`${schema}.job`, `${schema}.queue`]);
  return new Set(rows.map(({ attname }) => attname));
}

/** An active job past its expiry is ready: only a running worker puts it back, so a pool at zero must wake for it. */
function figuresQuery(schema: string, columns: ReadonlySet<unknown>): string {
  const expiry = columns.has("expire_in") ? "j.expire_in" : "j.expire_seconds * interval '1 second'";
  const holds = [columns.has("blocked") && "NOT j.blocked", columns.has("paused_on") && "q.paused_on IS NULL"];
  const isWaiting = ["j.state < 'active'", ...holds.filter(Boolean)].join(" AND ");
  return `
    WITH jobs AS (
      SELECT q.name, q.policy IN ('singleton', 'stately', 'key_strict_fifo') AS is_serial, j.state, j.singleton_key,
        j.retry_count < j.retry_limit AS has_retries,
        CASE WHEN j.state = 'active' THEN j.started_on + ${expiry} WHEN ${isWaiting} THEN j.start_after END AS ready_at
      FROM ${schema}.queue q LEFT JOIN ${schema}.job j ON j.name = q.name AND j.state NOT IN ('completed', 'cancelled')
      WHERE q.name = ANY($1))
    SELECT name AS queue,
      count(*) FILTER (WHERE ready_at <= now()) AS ready,
      count(*) FILTER (WHERE state = 'active' AND ready_at > now()) AS in_flight,
      extract(epoch FROM now() - min(ready_at) FILTER (WHERE ready_at <= now())) AS oldest_seconds,
      count(*) FILTER (WHERE state = 'failed') AS failed,
      CASE WHEN bool_or(state = 'failed') THEN (
        SELECT ${CAUSE} FROM ${schema}.job WHERE name = jobs.name AND state = 'failed' ORDER BY completed_on DESC LIMIT 1
      ) END AS last_cause,
      nullif(count(DISTINCT coalesce(singleton_key, '')) FILTER (WHERE is_serial AND (ready_at <= now() OR state = 'active')), 0) AS cap,
      coalesce(bool_and(has_retries) FILTER (WHERE state <= 'active'), true) AS redelivers
    FROM jobs GROUP BY name`;
}
