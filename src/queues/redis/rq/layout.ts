import { z } from "zod";
import type { Activity } from "../../../ports/queues.js";
import { ageMs } from "../../timestamps.js";
import type { Layout } from "../kind.js";
import { optionalText, type Round, texts } from "../round.js";
import { listFailed, readCause, readFailed, retryFailed } from "./failed.js";
import type { RqSource } from "./settings.js";

/** Past this many, workers are not asked what they do. */
const MAX_WORKERS_READ = 5_000;
/** A scheduler looks every second, and a dead one's lock lasts 61 s. */
const UNSCHEDULED_AFTER_MS = 90_000;
const WORKER_KEY = "rq:worker:";

interface Worker {
  readonly name: string;
  /** Unset while it waits for a job. */
  readonly job?: { readonly id: string; readonly busyForMs: number } | undefined;
}

export const layout: Layout<RqSource> = {
  async read({ name, source: { withScheduler = true } }, round) {
    const nowMs = Date.now();
    const keys = await readKeys(round, name, nowMs / 1000);
    const [workers, enqueuedAt, lastCause] = await Promise.all([
      Promise.all(keys.workers.map((key) => round.shared(key, () => readWorker(round, key)))).then((all) => all.flat()),
      keys.firstId === null ? null : round.ask(optionalText, "hget", `rq:job:${keys.firstId}`, "enqueued_at"),
      keys.failed.ids[0] === undefined ? undefined : readCause(round, keys.failed.ids[0]),
    ]);
    const dueAtMs = withScheduler && keys.due > 0 ? Number(keys.firstScheduled[1]) * 1000 : undefined;
    // A worker retries or fails abandoned jobs as it starts. One that already runs does so only every ten minutes.
    const waiting = keys.listed + (withScheduler ? keys.due : 0) + (workers.length === 0 ? keys.abandoned : 0);
    const ready = keys.isSuspended ? 0 : waiting;
    const isUnscheduled = workers.length > 0 && !keys.hasScheduler && nowMs - (dueAtMs ?? nowMs) > UNSCHEDULED_AFTER_MS;
    return {
      reading: {
        kind: "known",
        ready,
        inFlight: keys.running,
        activity: activityOf(workers, keys.runningIds),
        consumers: workers.length,
        oldestReadyMs: ready > 0 ? ageMs([Date.parse(enqueuedAt ?? ""), dueAtMs], nowMs) : undefined,
        failures: { held: keys.failed.count, lastCause },
        warnings: isUnscheduled
          ? [
              "no RQ scheduler moves its due jobs: run the workers with --with-scheduler, or set source.withScheduler: false",
            ]
          : [],
      },
      advice: [
        keys.isSuspended && "RQ is suspended, so its jobs do not count as ready",
        !keys.isKnown &&
          waiting + workers.length === 0 &&
          `${round.label} shows no trace of an RQ queue "${name}"; check its name and the database`,
      ].filter((advice) => advice !== false),
    };
  },

  failed: ({ name }, round, limit) => listFailed(round, name, limit),
  retry: ({ name }, round) => retryFailed(round, name),
};

/** In the order that a job passes through, so that one which moves meanwhile is counted twice rather than missed. */
async function readKeys(round: Round, queue: string, nowSeconds: number) {
  const [scheduled, list, started] = [`rq:scheduled:${queue}`, `rq:queue:${queue}`, `rq:wip:${queue}`];
  // A started job's score is when its worker's next heartbeat is overdue.
  const alive = [`(${nowSeconds}`, "+inf"];
  const [[due, firstScheduled, listed, firstId], [running, executions, abandoned, failed], others] = await Promise.all([
    Promise.all([
      round.count("zcount", scheduled, 0, nowSeconds),
      round.ask(texts, "zrange", scheduled, 0, 0, "withscores"),
      round.count("llen", list),
      round.ask(optionalText, "lindex", list, 0),
    ]),
    Promise.all([
      round.count("zcount", started, ...alive),
      round.ask(texts, "zrangebyscore", started, ...alive, "limit", 0, MAX_WORKERS_READ),
      round.count("zcount", started, 0, nowSeconds),
      readFailed(round, queue, 1),
    ]),
    Promise.all([
      round.ask(texts, "srandmember", `rq:workers:${queue}`, MAX_WORKERS_READ),
      round.count("exists", "rq:suspended"),
      round.count("exists", `rq:scheduler-lock:${queue}`),
      round.count("sismember", "rq:queues", list),
    ]),
  ]);
  const [workers, suspended, locks, known] = others;
  return {
    ...{ due, firstScheduled, listed, firstId, running, abandoned, failed, workers },
    // From RQ 2, a member is the job's id and its execution's, with a colon between.
    runningIds: new Set(executions.map((execution) => execution.replace(/:[^:]*$/, ""))),
    isSuspended: suspended > 0,
    hasScheduler: locks > 0,
    isKnown: known > 0,
  };
}

/** Gives none for a dead worker, whose key expires while the set still names it. */
async function readWorker(round: Round, key: string): Promise<Worker[]> {
  const fields = ["birth", "state", "current_job", "current_job_working_time"];
  const [birth, state, id, seconds] = await round.ask(z.array(optionalText), "hmget", key, ...fields);
  if (!birth) return [];
  const job = state === "busy" ? { id: id ?? "", busyForMs: (Number(seconds) || 0) * 1000 } : undefined;
  return [{ name: key.slice(WORKER_KEY.length), job }];
}

/** Leaves out a worker that is busy with another queue's job. */
function activityOf(workers: readonly Worker[], runningIds: ReadonlySet<string>): Map<string, Activity> {
  const activity = new Map<string, Activity>();
  for (const { name, job } of workers) {
    if (!job) activity.set(name, { tasks: 0 });
    else if (runningIds.has(job.id)) activity.set(name, { tasks: 1, busyForMs: job.busyForMs });
  }
  return activity;
}
