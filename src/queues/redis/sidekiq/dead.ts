import type { FailedTasks, Failures } from "../../../ports/queues.js";
import { excerpt } from "../../replies.js";
import { epochMs } from "../../timestamps.js";
import { type Round, texts } from "../round.js";
import { type Job, readJobSet, type TimedJob } from "./jobs.js";

/** As many as Sidekiq keeps by default. */
const MAX_JOBS_READ = 10_000;
const RETRIES_PER_CALL = 200;

/** Each pair of arguments is a dead job and its replacement. Whoever removes a job moves it, so none runs twice. */
const RETRY = `
local dead, queue, queues = unpack(KEYS)
local moved = 0
for at = 2, #ARGV, 2 do
  if redis.call("ZREM", dead, ARGV[at]) == 1 then
    redis.call("LPUSH", queue, ARGV[at + 1])
    moved = moved + 1
  end
end
redis.call("SADD", queues, ARGV[1])
return moved`;

/** By server and key. The set may hold megabytes, so it is read again only when its size or its last job has changed. */
const summaries = new Map<string, { readonly state: string; readonly byQueue: ReadonlyMap<string, Failures> }>();

const readLatest = (round: Round, key: string) => readJobSet(round, "zrange", key, -MAX_JOBS_READ, -1);

function causeOf({ error_class, error_message }: Job): string | undefined {
  return excerpt([error_class, error_message].filter(Boolean).join(": ")) || undefined;
}

/** By queue. Takes two round trips. */
export async function readFailures(round: Round, prefix: string): Promise<ReadonlyMap<string, Failures>> {
  const key = `${prefix}dead`;
  const state = JSON.stringify(await Promise.all([round.count("zcard", key), round.ask(texts, "zrange", key, -1, -1)]));
  const known = summaries.get(round.label + key);
  if (known?.state === state) return known.byQueue;
  const byQueue = new Map<string, Failures>();
  for (const [queue, jobs] of (await readLatest(round, key)).byQueue) {
    const last = jobs.at(-1);
    byQueue.set(queue, { held: jobs.length, lastCause: last && causeOf(last.job) });
  }
  summaries.set(round.label + key, { state, byQueue });
  return byQueue;
}

/** The latest first. */
export async function listDead(round: Round, prefix: string, queue: string, limit: number): Promise<FailedTasks> {
  const jobsIn = async (set: string) => (await readLatest(round, prefix + set)).byQueue.get(queue) ?? [];
  const [dead, retrying] = await Promise.all([jobsIn("dead"), jobsIn("retry")]);
  const tasks = dead
    .toReversed()
    .slice(0, limit)
    .map(({ job, atMs }) => ({
      id: job.jid ?? "",
      payload: excerpt(`${job.wrapped ?? job.class} ${JSON.stringify(job.args)}`),
      cause: causeOf(job),
      attempts: job.retry_count === undefined ? undefined : job.retry_count + 1,
      failedAtMs: Math.round(atMs),
    }));
  const last = retrying.at(-1);
  const note = last && `Sidekiq will itself retry ${retrying.length} more of ${queue}, such as ${causeOf(last.job)}`;
  return { count: dead.length, tasks, note };
}

/** Gives each dead job one more attempt, as Sidekiq's own page does. */
export async function retryDead(round: Round, prefix: string, queue: string): Promise<number> {
  const keys = ["dead", `queue:${queue}`, "queues"].map((key) => prefix + key);
  const dead = (await readLatest(round, `${prefix}dead`)).byQueue.get(queue) ?? [];
  let total = 0;
  for (let from = 0; from < dead.length; from += RETRIES_PER_CALL) {
    const pairs = dead.slice(from, from + RETRIES_PER_CALL).flatMap((one) => [one.json, enqueuedNow(one)]);
    total += await round.count("eval", RETRY, keys.length, ...keys, queue, ...pairs);
  }
  return total;
}

/** Edits the text, because writing the JSON anew would round large whole numbers among the arguments. */
function enqueuedNow({ job: { enqueued_at: then }, json }: TimedJob): string {
  return json.replace(/(?<="enqueued_at":)[\d.]+/g, (stamp) => {
    if (Number(stamp) !== then) return stamp;
    return `${epochMs(then) === then ? Date.now() : Date.now() / 1000}`;
  });
}
