import { unknownReading } from "../replies.js";
import type { QueueReport } from "../source.js";
import { figuresRow, type Layout, type Row, reportOf } from "./layout.js";

const MAX_ROWS = 10_000;
const KNOWN_COLUMNS = ["queue", ...Object.keys(figuresRow.shape)];

/** A `SELECT` of the user's own, with the columns that `docs/queues/postgres.md` describes. */
export function ownQuery(query: string): Layout {
  // A statement with a parameter cannot be followed by a second, such as one that ends the read-only transaction.
  // Naming the parameter first fixes its type, whether or not the query uses it.
  const statement = `WITH poolwright_queues AS (SELECT $1::text[])
    SELECT * FROM (\n${query.replace(/[\s;]+$/, "")}\n) AS figures LIMIT ${MAX_ROWS + 1}`;
  return {
    async read(select, queues) {
      const { columns, rows } = withReadyColumn(await select(statement, [queues]));
      if (rows.length > MAX_ROWS)
        throw new Error(`the query gives more than ${MAX_ROWS} rows; it should give one a queue`);
      const isByQueue = columns.includes("queue");
      if (!isByQueue && queues.length > 1)
        throw new Error("the query serves several queues, so it needs a column queue");
      if (!isByQueue && rows.length === 0) throw new Error("the query gives no row");
      return queues.map((queue) =>
        report(queue, columns, isByQueue ? rows.filter((row) => `${row.queue}` === queue) : rows),
      );
    },
  };
}

/** So that a bare `SELECT count(*) FROM …` will do. */
function withReadyColumn({ columns, rows }: { columns: string[]; rows: Row[] }) {
  if (columns.includes("ready")) return { columns, rows };
  const [only, ...others] = columns.filter((column) => !KNOWN_COLUMNS.includes(column));
  if (only === undefined || others.length > 0) throw new Error("the query needs a column ready");
  return {
    columns: columns.filter((column) => column !== only),
    rows: rows.map((row) => ({ ...row, ready: row[only] })),
  };
}

function report(queue: string, columns: readonly string[], rows: readonly Row[]): QueueReport {
  try {
    if (rows.length > 1)
      throw new Error(`the query gives ${rows.length} rows for the queue "${queue}"; it should give one`);
    const advice = [
      ...columns
        .filter((column) => !KNOWN_COLUMNS.includes(column))
        .map((name) => `the query's column ${name} is ignored`),
      rows.length === 0 && `the query gives no row for the queue "${queue}", so it counts as empty`,
      !columns.includes("inflight") && "the query has no column in_flight, so no worker is known to be idle",
    ].filter((message) => message !== false);
    return { ...reportOf(columns, rows[0], "its query gives a cap"), advice };
  } catch (error) {
    return { reading: unknownReading(error) };
  }
}
