import { formatDuration } from "../../../model/format.js";
import type { Activity, Cap } from "../../../ports/queues.js";
import type { Queue } from "../../source.js";
import { ageMs } from "../../timestamps.js";
import type { Layout } from "../kind.js";
import { lastCause, listFailed, retryFailed } from "./failed.js";
import { type ActiveJob, arrivalsMs, readActiveJobs } from "./jobs.js";
import { type Keys, MAX_JOBS_TRACED, readKeys } from "./keys.js";
import { type BullMqSource, prefixOf } from "./settings.js";

const baseOf = ({ name, source }: Queue<BullMqSource>): string => `${prefixOf(source)}:${name}:`;

export const layout: Layout<BullMqSource> = {
  async read(queue, round) {
    const base = baseOf(queue);
    const nowMs = Date.now();
    const [keys, clients] = await Promise.all([readKeys(round, base, nowMs), round.clients()]);
    if (!keys.exists) {
      const cause = `${round.label} has no BullMQ queue "${queue.name}" (no key ${base}meta)`;
      return { reading: { kind: "unknown", cause } };
    }
    const [traced, arrivals, cause] = await Promise.all([
      keys.active > MAX_JOBS_TRACED ? undefined : readActiveJobs(round, base, keys.activeIds),
      arrivalsMs(round, base, keys.sampledIds),
      lastCause(round, base, keys.lastFailedId),
    ]);
    const abandoned = traced?.filter((job) => !job.locked) ?? [];
    const ready = keys.paused ? 0 : keys.waiting + abandoned.length;
    const sinceMs = [...arrivals, keys.firstDueAtMs, ...abandoned.map(({ startedAtMs }) => startedAtMs)];
    // A worker's connection is named `<prefix>:<queue in base64>`, and then `:w:<its name>` if it has one.
    const clientName = `${prefixOf(queue.source)}:${Buffer.from(queue.name).toString("base64")}`;
    const workers = clients?.filter(({ name }) => name === clientName || name.startsWith(`${clientName}:w:`));
    const named = (workers ?? []).map(({ name }) => name.slice(`${clientName}:w:`.length)).filter(Boolean);
    return {
      reading: {
        kind: "known",
        ready,
        inFlight: (traced?.length ?? keys.active) - abandoned.length,
        published: keys.published,
        completed: keys.finished ?? Math.max(0, keys.published - keys.unfinished),
        activity: traced && activityOf(traced, named, nowMs),
        // On Redis Cluster, a worker has a named connection to each of several nodes.
        consumers: workers && (queue.source.cluster ? new Set(named).size : workers.length),
        oldestReadyMs: ready > 0 ? ageMs(sinceMs, nowMs) : undefined,
        failures: { held: keys.failed, total: keys.failedInAll, lastCause: cause },
        cap: capOf(keys),
      },
      advice: adviceFor(keys, traced ?? [], clients !== undefined),
    };
  },

  failed: (queue, round, limit) => listFailed(round, baseOf(queue), limit),
  retry: (queue, round) => retryFailed(round, baseOf(queue)),
};

function capOf({ concurrency, rateLimit, isCountingStarts }: Keys): Cap | undefined {
  const causes = [
    concurrency && `BullMQ's global concurrency is ${concurrency}`,
    rateLimit && `BullMQ's rate limit is ${rateLimit.max} in ${formatDuration(rateLimit.durationMs)}`,
    // The figures of a worker's own limiter are not stored.
    !rateLimit && isCountingStarts && "its BullMQ workers have a rate limiter",
  ].filter(Boolean);
  if (causes.length === 0) return undefined;
  const perSecond = rateLimit && (rateLimit.max * 1000) / rateLimit.durationMs;
  return { tasks: concurrency, perSecond, cause: causes.join(", and ") };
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

function adviceFor({ paused }: Keys, jobs: readonly ActiveJob[], listsClients: boolean): string[] {
  return [
    paused && "the BullMQ queue is paused, so its jobs do not count as ready",
    jobs.some((job) => job.worker === null) &&
      "give each BullMQ Worker the option name: process.env.POOLWRIGHT_WORKER_ID, so that idle workers go first",
    !listsClients && "allow the Redis user +client|list, so that idle BullMQ workers go first",
  ].filter((advice) => advice !== false);
}
