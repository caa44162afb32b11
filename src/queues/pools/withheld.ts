import { counted } from "../../model/format.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { Staff, Staffing } from "../../ports/queues.js";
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
  const staffs = staffing && pools.flatMap(({ name }) => staffing.get(name) ?? []);
  if (report.hidesAbandoned && staffs?.every(({ workers }) => workers.length === 0)) {
    return { ...report, reading: { ...reading, ready: reading.ready + reading.inFlight, inFlight: 0 } };
  }
  if (!holders) return report;
  const gone = new Set(staffs ? goneAmong(holders, staffs) : []);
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

/** A worker that gives no id may be any holder that has spoken in its lifetime, and is taken to be the latest. */
function goneAmong(holders: readonly Holder[], staffs: readonly Staff[]): Holder[] {
  const ids = new Set(staffs.flatMap(({ workers }) => workers));
  const lifetimeMs = Math.max(...staffs.map(({ oldestMs = Number.POSITIVE_INFINITY }) => oldestMs));
  const strangers = holders.filter(({ name }) => !ids.has(name));
  const unnamedWorkers = strangers.length < holders.length ? 0 : ids.size;
  return strangers
    .sort((a, b) => (a.silentForMs ?? 0) - (b.silentForMs ?? 0))
    .filter(
      ({ silentForMs = 0 }, at) => silentForMs >= MIN_SILENCE_MS && (at >= unnamedWorkers || silentForMs > lifetimeMs),
    );
}
