import type { Ending } from "../ports/queues.js";
import { type HeartbeatAnswer, type LeasedTask, LIMITS } from "../protocol/worker.js";
import { BYTES_LIMIT, payloadBoundBytes, readPayloads } from "./payloads.js";
import { type Held, parseAttemptId } from "./rules/batch.js";
import type { WorkerIdentity } from "./rules/model.js";
import type { Term, WantedLease } from "./term.js";

// The service's side of the worker protocol, with bytes where the wire has Base64.

export type Outcome = { readonly attemptId: string } & (
  | { readonly outcome: "done"; readonly result: Buffer }
  | { readonly outcome: "failed"; readonly error: string }
  | { readonly outcome: "released" }
);

export interface Exchange extends WantedLease {
  readonly reports?: readonly Outcome[] | undefined;
  readonly waitMs?: number | undefined;
}

export type Assignment = Omit<LeasedTask, "payload"> & { readonly payload: Buffer };

/** Takes a worker's reports and gives it tasks, in one commit. */
export async function exchange(
  term: Term,
  request: Exchange,
  signal?: AbortSignal,
): Promise<{ tasks: Assignment[]; discarded: string[] }> {
  const { worker, requestId, reports = [], waitMs = 0 } = request;
  const untaken = reports.filter((report) => !takeReport(term, worker, report));
  let granted = grant(term, request);
  if (reports.length > 0) serveWaiting(term);
  else if (granted.length === 0 && request.max > 0 && waitMs > 0 && !term.ending) {
    term.leases.dismiss((other) => other.requestId === requestId && other.worker.id === worker.id);
    granted = (await term.leases.wait(worker.queue, request, Math.min(waitMs, LIMITS.waitMs), signal)) ?? [];
  }
  await term.durable();
  return { tasks: await withPayloads(term, granted), discarded: await countDiscarded(term, untaken) };
}

export async function cancelLease(term: Term, workerId: string, requestId: string): Promise<void> {
  term.cancelledRequests.add(`${workerId} ${requestId}`);
  term.leases.dismiss((waiting) => waiting.requestId === requestId && waiting.worker.id === workerId);
  for (const held of grantedTo(term, workerId, requestId)) held.batch.drop(held, {}, term.nowMs());
  serveWaiting(term);
  await term.durable();
}

export async function heartbeat(
  term: Term,
  workerId: string,
  attemptIds: readonly string[],
  signal?: AbortSignal,
): Promise<HeartbeatAnswer> {
  const holding = term.ledger.heldBy(workerId);
  for (const id of attemptIds) {
    const held = holding.get(id);
    if (held) term.ledger.heartbeat(held, term.nowMs());
  }
  serveWaiting(term);
  // A heartbeat may cross the report of an attempt that it lists.
  const over = attemptIds.filter((id) => !holding.has(id) && !term.reportedAttempts.has(id));
  const waitMs = Math.min(term.heartbeatIntervalMs, LIMITS.waitMs);
  const answer =
    over.length > 0 || term.ending
      ? { abort: over.map((attemptId) => ({ attemptId, reason: "the attempt is over" })) }
      : await term.heartbeats.wait(workerId, {}, waitMs, signal);
  // An attempt is killed only once the result that beat it is safe.
  await term.durable();
  return answer ?? { abort: [] };
}

export async function workerEnded(term: Term, workerId: string, ending: Ending): Promise<void> {
  term.endedWorkers.add(workerId);
  term.leases.dismiss(({ worker }) => worker.id === workerId);
  term.ledger.workerEnded(workerId, ending, term.nowMs());
  serveWaiting(term);
  await term.durable();
}

/** Gives ready tasks to the workers that wait for them. */
export function serveWaiting(term: Term): void {
  for (const queue of term.leases.groups()) {
    for (const [wanted, answer] of term.leases.in(queue)) {
      if (!term.ledger.hasReady(queue)) break;
      const granted = grant(term, wanted);
      if (granted.length > 0) answer(granted);
    }
  }
}

function grantedTo(term: Term, workerId: string, requestId: string): Held[] {
  return [...term.ledger.heldBy(workerId).values()].filter(({ attempt }) => attempt.requestId === requestId);
}

function grant(term: Term, { worker, requestId, max, hasPill }: WantedLease): Held[] {
  if (max === 0 || term.endedWorkers.has(worker.id) || term.cancelledRequests.has(`${worker.id} ${requestId}`))
    return [];
  const granted = grantedTo(term, worker.id, requestId);
  if (granted.length > 0 || hasPill?.(worker.id)) return granted;
  const nowMs = term.nowMs();
  for (let bytes = 0; granted.length < max; ) {
    const held = term.ledger.lease(worker, requestId, nowMs);
    if (!held) break;
    granted.push(held);
    const boundBytes = payloadBoundBytes(held.batch);
    bytes += boundBytes;
    if (bytes + boundBytes > LIMITS.bytes) break;
  }
  return granted;
}

/** False for a result that the ledger has no use for. */
function takeReport(term: Term, worker: WorkerIdentity, report: Outcome): boolean {
  const held = term.ledger.heldBy(worker.id).get(report.attemptId);
  if (!held) return report.outcome !== "done";
  const { batch, task, attempt } = held;
  const atMs = term.nowMs();
  term.reportedAttempts.add(held.id);
  if (report.outcome === "done") {
    const bytes = report.result;
    term.commits.next.blobs.results.push({
      batch: batch.record.id,
      number: task.number,
      attempt: attempt.number,
      atMs,
      bytes,
    });
    batch.complete(held, bytes.length, atMs);
  } else {
    batch.drop(held, report.outcome === "failed" ? { error: report.error.slice(-LIMITS.errorLength) } : {}, atMs);
  }
  return true;
}

/** Tells results that lost from repeated reports of the one that won. */
async function countDiscarded(term: Term, reports: readonly Outcome[]): Promise<string[]> {
  const discarded: string[] = [];
  for (const { attemptId } of reports) {
    const named = parseAttemptId(attemptId);
    const [winner] = named ? await term.store.blobs("results", named.batch, [named.number]) : [];
    if (winner && winner.attempt === named?.attempt) continue;
    discarded.push(attemptId);
    const batch = named && term.ledger.batch(named.batch);
    if (!batch || term.reportedAttempts.has(attemptId)) continue;
    term.reportedAttempts.add(attemptId);
    batch.record.discarded++;
    term.commits.touch(batch);
  }
  return discarded;
}

async function withPayloads(term: Term, granted: readonly Held[]): Promise<Assignment[]> {
  const assignments: Assignment[] = [];
  for (const batch of new Set(granted.map((held) => held.batch))) {
    const attempts = granted.filter((held) => held.batch === batch && batch.held.has(held));
    if (payloadBoundBytes(batch) > LIMITS.bytes) {
      const error = `the earlier stage's results total more than ${BYTES_LIMIT}: take them package by package`;
      for (const held of attempts) batch.drop(held, { error }, term.nowMs());
      continue;
    }
    const numbers = attempts.map(({ task }) => task.number);
    const payloads = await readPayloads(term.store, batch, numbers);
    const { id, source } = batch.record;
    for (const {
      id: attemptId,
      task: { number },
      attempt,
    } of attempts) {
      const payload = payloads.get(number);
      const batchId = source.kind === "published" ? undefined : id;
      if (payload)
        assignments.push({
          attemptId,
          key: `${id}.${number}`,
          number,
          attempt: attempt.number,
          batch: batchId,
          payload,
        });
    }
  }
  return assignments;
}
