import { z } from "zod";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { Activity } from "../../ports/queues.js";
import { count } from "../readings.js";
import type { Layout, Round } from "./round.js";

/** Past this many active jobs, they are counted but not asked for their workers. */
const MAX_JOBS_TRACED = 5_000;
/** A delayed job's score is its due time in ms times this, plus a sequence number. */
const SCORES_PER_MS = 4096n;

const optionalNumber = z.string().transform(Number).pipe(count).nullable();

interface ActiveJob {
  readonly worker: string | null;
  readonly startedAtMs: number | null;
  /** Unlocked, its worker has died, and the next worker to look will run it again. */
  readonly locked: boolean;
}

export const bullmq: Layout = {
  redelivers: () => true,

  async read(pool, round) {
    const prefix = pool.source.prefix ?? "bull";
    const base = `${prefix}:${pool.queue}:`;
    const nowMs = Date.now();
    const [keys, clients] = await Promise.all([readKeys(round, base, nowMs), round.clients()]);
    if (!keys.exists) {
      const cause = `${round.label} has no BullMQ queue "${pool.queue}" (no key ${base}meta)`;
      return { reading: { kind: "unknown", cause } };
    }
    const traced = keys.active > MAX_JOBS_TRACED ? undefined : await readJobs(round, base, keys.activeIds);
    const abandoned = traced?.filter((job) => !job.locked).length ?? 0;
    const clientPrefix = `${prefix}:${Buffer.from(pool.queue).toString("base64")}:w:`;
    const connected = (clients ?? [])
      .filter(({ name }) => name.startsWith(clientPrefix))
      .map(({ name }) => name.slice(clientPrefix.length));
    return {
      reading: {
        kind: "known",
        ready: keys.paused ? 0 : keys.waiting + abandoned,
        inFlight: (traced?.length ?? keys.active) - abandoned,
        published: keys.published,
        completed: keys.finished ?? Math.max(0, keys.published - keys.unfinished),
        activity: traced && activityOf(traced, connected, nowMs),
      },
      advice: adviceFor(pool, keys, traced ?? [], clients !== undefined),
    };
  },
};

/** In the order that a job passes through, so that one which moves meanwhile is counted twice rather than missed. */
async function readKeys(round: Round, base: string, nowMs: number) {
  const [exists, meta, id, parents, delayed, due, parked, prioritized, wait, active, activeIds, completed, failed] =
    await Promise.all([
      round.count("exists", `${base}meta`, `${base}id`),
      round.ask(z.tuple([optionalNumber, optionalNumber]), "hmget", `${base}meta`, "paused", "concurrency"),
      round.ask(optionalNumber, "get", `${base}id`),
      round.count("zcard", `${base}waiting-children`),
      round.count("zcard", `${base}delayed`),
      round.count("zcount", `${base}delayed`, 0, `(${BigInt(nowMs + 1) * SCORES_PER_MS}`),
      round.count("llen", `${base}paused`),
      round.count("zcard", `${base}prioritized`),
      round.count("llen", `${base}wait`),
      round.count("llen", `${base}active`),
      round.ask(z.array(z.string()), "lrange", `${base}active`, 0, MAX_JOBS_TRACED - 1),
      round.ask(optionalNumber, "hget", `${base}metrics:completed`, "count"),
      round.ask(optionalNumber, "hget", `${base}metrics:failed`, "count"),
    ]);
  return {
    exists: exists > 0,
    paused: meta[0] === 1,
    globalConcurrency: meta[1],
    published: id ?? 0,
    waiting: due + prioritized + wait,
    active,
    activeIds,
    unfinished: parents + delayed + parked + prioritized + wait + active,
    finished: completed === null ? undefined : completed + (failed ?? 0),
  };
}

/** Leaves out the jobs that have ended since they were listed. */
async function readJobs(round: Round, base: string, ids: readonly string[]): Promise<ActiveJob[]> {
  const fields = z.tuple([z.string().nullable(), optionalNumber, optionalNumber]);
  const jobs = ids.map(async (id) => {
    const [locks, [worker, startedAtMs, finishedAtMs]] = await Promise.all([
      round.count("exists", `${base}${id}:lock`),
      round.ask(fields, "hmget", `${base}${id}`, "pb", "processedOn", "finishedOn"),
    ]);
    const hasEnded = locks === 0 && (startedAtMs === null || finishedAtMs !== null);
    return hasEnded ? [] : [{ worker, startedAtMs, locked: locks > 0 }];
  });
  return (await Promise.all(jobs)).flat();
}

function activityOf(jobs: readonly ActiveJob[], connected: readonly string[], nowMs: number): Map<string, Activity> {
  const activity = new Map<string, Activity>(connected.map((worker) => [worker, { tasks: 0 }]));
  for (const { worker, startedAtMs, locked } of jobs) {
    if (worker === null || !locked) continue;
    const { tasks = 0, busyForMs = 0 } = activity.get(worker) ?? {};
    activity.set(worker, { tasks: tasks + 1, busyForMs: Math.max(busyForMs, nowMs - (startedAtMs ?? nowMs)) });
  }
  return activity;
}

function adviceFor(
  pool: PoolSpec,
  { paused, globalConcurrency }: { paused: boolean; globalConcurrency: number | null },
  jobs: readonly ActiveJob[],
  listsClients: boolean,
): string[] {
  const usefulWorkers = Math.ceil((globalConcurrency ?? Number.POSITIVE_INFINITY) / pool.concurrency);
  return [
    paused && "the BullMQ queue is paused, so its jobs do not count as ready",
    pool.max > usefulWorkers &&
      `BullMQ runs ${globalConcurrency} of the queue's jobs at once; set max: ${usefulWorkers}`,
    jobs.some((job) => job.worker === null) &&
      "give each BullMQ Worker the option name: process.env.POOLWRIGHT_WORKER_ID, so that idle workers go first",
    !listsClients && "allow the Redis user +client|list, so that idle BullMQ workers go first",
  ].filter((advice) => advice !== false);
}
