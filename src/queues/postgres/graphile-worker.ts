import { failedTasksOf, type Layout, reportOf } from "./layout.js";

/** After this time a running worker unlocks a job, so a pool at zero must wake for it. */
const LOCK = "interval '4 hours'";
const IS_HELD = `coalesce(locked_at > now() - ${LOCK}, false)`;
const HAS_FAILED = `attempts >= max_attempts AND NOT ${IS_HELD}`;
/** A failure sets no time but that of the next try, which it puts off by e^attempts seconds. */
const FAILED_AT = `least(now(), greatest(updated_at, locked_at, run_at - exp(least(attempts, 10)) * interval '1 second'))`;

/** Graphile Worker 0.16 and later, through its public view `jobs`. A queue is a task identifier. */
export function graphileWorker(schemaName = "graphile_worker"): Layout {
  const schema = `"${schemaName}"`;
  return {
    async read(select, queues) {
      const { columns, rows } = await select(figuresQuery(schema), [queues]);
      const byQueue = new Map(rows.map((row) => [row.queue, row]));
      return queues.map((queue) => ({
        ...reportOf(columns, byQueue.get(queue), "jobs with the same queueName run one at a time"),
        advice: byQueue.has(queue) ? [] : [`Graphile Worker has no job of the task "${queue}" now; check its name`],
      }));
    },

    async failed(select, queue, limit) {
      // The view leaves payloads out, so a job is known by its key, if it has one.
      const statement = `
        SELECT count(*) OVER () AS total, id::text, key AS payload, last_error AS cause, attempts,
          ${FAILED_AT} AS failed_at
        FROM ${schema}.jobs WHERE task_identifier = $1 AND ${HAS_FAILED} ORDER BY failed_at DESC LIMIT $2`;
      return failedTasksOf((await select(statement, [queue, limit])).rows);
    },

    async retry(select, queue) {
      const statement = `
        SELECT count(*) FROM ${schema}.reschedule_jobs(
          array(SELECT id FROM ${schema}.jobs WHERE task_identifier = $1 AND ${HAS_FAILED}), run_at := now(), attempts := 0)`;
      return Number((await select(statement, [queue])).rows[0]?.count);
    },
  };
}

function figuresQuery(schema: string): string {
  return `
    WITH states AS (
      SELECT task_identifier, queue_name, last_error, ${IS_HELD} AS is_held, ${HAS_FAILED} AS has_failed,
        ${FAILED_AT} AS failed_at,
        NOT ${IS_HELD} AND run_at <= now() AND attempts < max_attempts AS is_due,
        greatest(run_at, locked_at + ${LOCK}) AS ready_at
      FROM ${schema}.jobs WHERE task_identifier = ANY($1))
    SELECT task_identifier AS queue,
      count(*) FILTER (WHERE is_due) AS ready,
      count(*) FILTER (WHERE is_held) AS in_flight,
      extract(epoch FROM now() - min(ready_at) FILTER (WHERE is_due)) AS oldest_seconds,
      count(*) FILTER (WHERE has_failed) AS failed,
      (array_agg(left(last_error, 200) ORDER BY failed_at DESC) FILTER (WHERE has_failed))[1] AS last_cause,
      nullif(count(DISTINCT queue_name) FILTER (WHERE is_due OR is_held), 0)
        + count(*) FILTER (WHERE (is_due OR is_held) AND queue_name IS NULL) AS cap
    FROM states GROUP BY task_identifier`;
}
