// A pg-boss worker that drains as docs/queues/postgres.md says. Arguments: the database, the schema, a journal's folder.
import PgBoss from "pg-boss";
import { work } from "./journal.js";

const [connectionString, schema, folder] = process.argv.slice(2);
const stopped = new Promise((resolve) => process.once("SIGTERM", resolve));

const boss = await new PgBoss({ connectionString, schema, max: 2, allowExitOnIdle: true }).start();
const worker = await boss.work(process.env.POOLWRIGHT_QUEUE, async ([job]) => {
  await work(folder, job.data.task);
  // Otherwise it would wait for its next poll.
  boss.notifyWorker(worker);
});
await stopped;
await boss.stop({ timeout: 12 * 3600_000, close: false });
