import { counted } from "../../model/format.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { Staffing } from "../../ports/queues.js";
import type { Holder, QueueReport } from "../source.js";

/** A consumer that is none of our workers is given this long, in case it is someone's and at work. */
const MIN_SILENCE_MS = 10_000;

const tasksOf = (holders: readonly Holder[]): number => holders.reduce((sum, { tasks }) => sum + tasks, 0);

/**
 * Marks the tasks in flight that do not run: those prefetched, and those whose holder is gone. The latter are ready
 * instead where workers claim them. `pools` are all that serve the queue.
 */
export function markWithheld(report: QueueReport, pools: readonly PoolSpec[], staffing?: Staffing): QueueReport {
  const { reading, holders, abandonedAdvice } = report;
  if (reading.kind !== "known" || !reading.inFlight) return report;
  const workers = staffing && pools.flatMap(({ name }) => staffing.get(name)?.workers ?? []);
  if (report.hidesAbandoned && workers?.length === 0) {
    return { ...report, reading: { ...reading, ready: reading.ready + reading.inFlight, inFlight: 0 } };
  }
  if (!holders) return report;
  const gone = new Set(workers ? goneAmong(holders, workers) : []);
  // Declaring a pool interruptible says that its tasks come back.
  const claimAfterMs = report.claimAfterMs ?? (pools.some(({ interruptible }) => interruptible) ? 0 : undefined);
  const claimable = tasksOf([...gone].filter(({ silentForMs = 0 }) => silentForMs >= (claimAfterMs ?? Number.NaN)));
  const abandoned = tasksOf([...gone]) - claimable;

  const concurrency = Math.max(...pools.map((pool) => pool.concurrency));
  const live = holders.filter((holder) => holder.tasks > 0 && !gone.has(holder));
  const inFlight = Math.max(0, reading.inFlight - claimable);
  const beyond = live.reduce((sum, { tasks }) => sum + Math.max(0, tasks - concurrency), 0);
  // The holders' counts may be older than the queue's.
  const prefetched = Math.max(0, Math.min(beyond, inFlight - abandoned - live.length));

  const warnings = [...(reading.warnings ?? [])];
  if (abandoned > 0 && claimAfterMs === undefined) {
    const held = `${counted(abandoned, "task")} held by consumers that are gone will not run, and get no worker`;
    warnings.push([held, abandonedAdvice].filter(Boolean).join(". "));
  }
  if (prefetched > 0 && warnings.length === 0) {
    warnings.push(
      `a consumer holds more tasks than the pool's concurrency, ${concurrency}, and the rest get no worker. ` +
        "Lower its prefetch, or raise concurrency if it runs them all at once",
    );
  }
  const withheld = Math.min(inFlight, (reading.withheld ?? 0) + abandoned + prefetched);
  return { ...report, reading: { ...reading, ready: reading.ready + claimable, inFlight, withheld, warnings } };
}

/** A worker that gives no id may be any of the holders, and is taken to be the one that spoke last. */
function goneAmong(holders: readonly Holder[], workers: readonly string[]): Holder[] {
  const ids = new Set(workers);
  const strangers = holders.filter(({ name }) => !ids.has(name));
  const givesIds = strangers.length < holders.length;
  return strangers
    .sort((a, b) => (a.silentForMs ?? 0) - (b.silentForMs ?? 0))
    .slice(givesIds ? 0 : workers.length)
    .filter(({ silentForMs = 0 }) => silentForMs >= MIN_SILENCE_MS);
}
