import type { Activity } from "../../../ports/queues.js";
import { ageMs, epochMs } from "../../timestamps.js";
import type { Layout } from "../kind.js";
import { optionalText, type Round } from "../round.js";
import { listDead, readFailures, retryDead } from "./dead.js";
import { parseJob, readJobSet } from "./jobs.js";
import { type Process, readProcesses } from "./processes.js";
import type { SidekiqSource } from "./settings.js";

/** The time between heartbeats from Sidekiq 7. Before, it was 5 s. */
const HEARTBEAT_MS = 10_000;
const MAX_DUE_JOBS_READ = 1_000;
/** Any running process moves the due jobs of all queues well within this time. */
const UNATTENDED_AFTER_MS = 60_000;

export const layout: Layout<SidekiqSource> = {
  async read({ name, source: { prefix = "" } }, round) {
    const nowMs = Date.now();
    const shared = <T>(what: string, read: (round: Round, prefix: string) => Promise<T>) =>
      round.shared(`sidekiq ${what} ${prefix}`, () => read(round, prefix));
    // In the order that a job passes through, so that one which moves meanwhile is counted twice rather than missed.
    const [dueSets, listed, oldest, isKnown, processes, failures] = await Promise.all([
      shared("due", readDueSets),
      round.count("llen", `${prefix}queue:${name}`),
      round.ask(optionalText, "lindex", `${prefix}queue:${name}`, -1),
      round.count("sismember", `${prefix}queues`, name),
      shared("processes", readProcesses),
      shared("dead", readFailures),
    ]);
    const due = dueSets.map(({ byQueue }) => byQueue.get(name) ?? []);
    // Other queues' jobs may hide this one's. One worker is enough to move them all.
    const mayHaveMoreDue = dueSets.some(
      ({ size, firstAtMs = nowMs }) => size === MAX_DUE_JOBS_READ && nowMs - firstAtMs > UNATTENDED_AFTER_MS,
    );
    const ready = Math.max(listed + due.flat().length, mayHaveMoreDue ? 1 : 0);
    const enqueuedAt = parseJob(oldest)?.enqueued_at;
    const serving = processes?.filter(({ queues }) => queues.includes(name));
    const isUnused = !isKnown && ready === 0 && !serving?.length;
    return {
      reading: {
        kind: "known",
        ready,
        inFlight: processes?.flatMap(({ jobs }) => jobs).filter(({ queue }) => queue === name).length ?? null,
        activity: serving && activityOf(serving, name, listed > 0, nowMs),
        consumers: serving?.length,
        lagMs: HEARTBEAT_MS,
        oldestReadyMs: ageMs([enqueuedAt && epochMs(enqueuedAt), ...due.map(([first]) => first?.atMs)], nowMs),
        failures: failures.get(name) ?? { held: 0 },
      },
      advice: isUnused
        ? [`${round.label} shows no trace of a Sidekiq queue "${name}"; check its name, the database and source.prefix`]
        : [],
    };
  },

  failed: ({ name, source: { prefix = "" } }, round, limit) => listDead(round, prefix, name, limit),
  retry: ({ name, source: { prefix = "" } }, round) => retryDead(round, prefix, name),
};

/** Only a running process moves due jobs to their queues, so they must count as ready, or a pool at zero never wakes. */
function readDueSets(round: Round, prefix: string) {
  const due = ["-inf", Date.now() / 1000, "limit", 0, MAX_DUE_JOBS_READ];
  return Promise.all(["schedule", "retry"].map((set) => readJobSet(round, "zrangebyscore", prefix + set, ...due)));
}

/** A process that had no job at its last heartbeat has taken one since, if any is listed. So it is left out. */
function activityOf(processes: readonly Process[], queue: string, hasBacklog: boolean, nowMs: number) {
  const activity = new Map<string, Activity>();
  for (const { name, jobs } of processes) {
    const starts = jobs.filter((job) => job.queue === queue).map(({ startedAtMs }) => startedAtMs);
    if (starts.length === 0 && (hasBacklog || jobs.length > 0)) continue;
    // The processes of a swarm share a name.
    const { tasks = 0, busyForMs = 0 } = activity.get(name) ?? {};
    activity.set(name, { tasks: tasks + starts.length, busyForMs: Math.max(busyForMs, ageMs(starts, nowMs) ?? 0) });
  }
  return activity;
}
