import { queuesOf } from "../ports/pool-spec.js";
import type { Ending } from "../ports/queues.js";
import { type HeartbeatAnswer, type LeasedTask, LIMITS } from "../protocol/worker.js";
import { BYTES_LIMIT, payloadBoundBytes, readPayloads } from "./payloads.js";
import { type HeldAttempt, parseAttemptId } from "./rules/batch.js";
import type { WorkerIdentity } from "./rules/model.js";
import type { MasterSession, WantedLease } from "./session.js";

// The service's side of the worker protocol, with bytes where the wire has Base64.

export type Outcome = { readonly attemptId: string } & (
  | { readonly outcome: "done"; readonly result: Buffer }
  | { readonly outcome: "failed"; readonly error: string }
  | { readonly outcome: "released" }
);

export interface Exchange extends WantedLease {
  readonly reports?: readonly Outcome[] | undefined;
  readonly waitMs?: number | undefined;
  /** Awaited before payloads are read, with a size that they do not exceed. */
  readonly reserveBytes?: ((bytes: number) => Promise<unknown>) | undefined;
}

export type Assignment = Omit<LeasedTask, "payload"> & { readonly payload: Buffer };

/** Takes a worker's reports and gives it tasks, in one commit. */
export async function exchange(
  session: MasterSession,
  request: Exchange,
  signal?: AbortSignal,
): Promise<{ tasks: Assignment[]; discarded: string[] }> {
  const { worker, requestId, reports = [], waitMs = 0 } = request;
  const untaken = reports.filter((report) => !takeReport(session, worker, report));
  let granted = grant(session, request);
  if (reports.length > 0) serveWaiting(session);
  else if (granted.length === 0 && request.max > 0 && waitMs > 0 && !session.ending) {
    session.leases.dismiss((other) => other.requestId === requestId && other.worker.id === worker.id);
    const group = JSON.stringify(queuesOf(worker));
    granted = (await session.leases.wait(group, request, Math.min(waitMs, LIMITS.waitMs), signal)) ?? [];
  }
  await session.durable();
  if (request.reserveBytes) await awaitRoom(session, granted, request.reserveBytes);
  return { tasks: await withPayloads(session, granted), discarded: await countDiscarded(session, untaken) };
}

export async function cancelLease(session: MasterSession, workerId: string, requestId: string): Promise<void> {
  session.cancelledRequests.add(`${workerId} ${requestId}`);
  session.leases.dismiss((waiting) => waiting.requestId === requestId && waiting.worker.id === workerId);
  for (const held of grantedTo(session, workerId, requestId)) held.batch.drop(held, {}, session.nowMs());
  serveWaiting(session);
  await session.durable();
}

export async function heartbeat(
  session: MasterSession,
  workerId: string,
  attemptIds: readonly string[],
  signal?: AbortSignal,
): Promise<HeartbeatAnswer> {
  const holding = session.queues.heldBy(workerId);
  for (const id of attemptIds) {
    const held = holding.get(id);
    if (held) session.queues.heartbeat(held, session.nowMs());
  }
  serveWaiting(session);
  // A heartbeat may cross the report of an attempt that it lists.
  const over = attemptIds.filter((id) => !holding.has(id) && !session.reportedAttempts.has(id));
  const waitMs = Math.min(session.heartbeatIntervalMs, LIMITS.waitMs);
  const answer =
    over.length > 0 || session.ending
      ? { abort: over.map((attemptId) => ({ attemptId, reason: "the attempt is over" })) }
      : await session.heartbeats.wait(workerId, {}, waitMs, signal);
  // An attempt is killed only once the result that beat it is safe.
  await session.durable();
  return answer ?? { abort: [] };
}

export async function workerEnded(session: MasterSession, workerId: string, ending: Ending): Promise<void> {
  session.endedWorkers.add(workerId);
  session.leases.dismiss(({ worker }) => worker.id === workerId);
  session.queues.workerEnded(workerId, ending, session.nowMs());
  serveWaiting(session);
  await session.durable();
}

/** Gives ready tasks to the workers that wait for them. */
export function serveWaiting(session: MasterSession): void {
  for (const group of session.leases.groups()) {
    for (const [wanted, answer] of session.leases.in(group)) {
      if (!queuesOf(wanted.worker).some((queue) => session.queues.hasReady(queue))) break;
      const granted = grant(session, wanted);
      if (granted.length > 0) answer(granted);
    }
  }
}

function grantedTo(session: MasterSession, workerId: string, requestId: string): HeldAttempt[] {
  return [...session.queues.heldBy(workerId).values()].filter(({ attempt }) => attempt.requestId === requestId);
}

function grant(session: MasterSession, { worker, requestId, max, hasPill }: WantedLease): HeldAttempt[] {
  if (max === 0 || session.endedWorkers.has(worker.id) || session.cancelledRequests.has(`${worker.id} ${requestId}`))
    return [];
  const granted = grantedTo(session, worker.id, requestId);
  if (granted.length > 0 || hasPill?.(worker.id)) return granted;
  const nowMs = session.nowMs();
  for (let bytes = 0; granted.length < max; ) {
    const held = session.queues.lease(worker, requestId, nowMs);
    if (!held) break;
    granted.push(held);
    const boundBytes = payloadBoundBytes(held.batch);
    bytes += boundBytes;
    if (bytes + boundBytes > LIMITS.bytes) break;
  }
  return granted;
}

/** False for a result that the queues have no use for. */
function takeReport(session: MasterSession, worker: WorkerIdentity, report: Outcome): boolean {
  const held = session.queues.heldBy(worker.id).get(report.attemptId);
  if (!held) return report.outcome !== "done";
  const { batch, task, attempt } = held;
  const atMs = session.nowMs();
  session.reportedAttempts.add(held.id);
  if (report.outcome === "done") {
    const bytes = report.result;
    session.commits.next.blobs.results.push({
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
async function countDiscarded(session: MasterSession, reports: readonly Outcome[]): Promise<string[]> {
  const discarded: string[] = [];
  for (const { attemptId } of reports) {
    const named = parseAttemptId(attemptId);
    const [winner] = named ? await session.store.blobs("results", named.batch, [named.number]) : [];
    if (winner && winner.attempt === named?.attempt) continue;
    discarded.push(attemptId);
    const batch = named && session.queues.batch(named.batch);
    if (!batch || session.reportedAttempts.has(attemptId)) continue;
    session.reportedAttempts.add(attemptId);
    batch.record.discarded++;
    session.commits.touch(batch);
  }
  return discarded;
}

/** A worker cannot send heartbeats for a task that it has not received, so the wait does not count as silence. */
async function awaitRoom(
  session: MasterSession,
  granted: readonly HeldAttempt[],
  reserveBytes: (bytes: number) => Promise<unknown>,
): Promise<void> {
  for (const { attempt } of granted) attempt.graceUntilMs = session.nowMs() + LIMITS.waitMs;
  try {
    await reserveBytes(granted.reduce((sum, { batch }) => sum + payloadBoundBytes(batch), 0));
  } finally {
    for (const { attempt } of granted) Object.assign(attempt, { graceUntilMs: undefined, heardAtMs: session.nowMs() });
  }
}

async function withPayloads(session: MasterSession, granted: readonly HeldAttempt[]): Promise<Assignment[]> {
  const assignments: Assignment[] = [];
  for (const batch of new Set(granted.map((held) => held.batch))) {
    const attempts = granted.filter((held) => held.batch === batch && batch.held.has(held));
    if (payloadBoundBytes(batch) > LIMITS.bytes) {
      const error = `the earlier stage's results total more than ${BYTES_LIMIT}: take them package by package`;
      for (const held of attempts) batch.drop(held, { error }, session.nowMs());
      continue;
    }
    const numbers = attempts.map(({ task }) => task.number);
    const payloads = await readPayloads(session.store, batch, numbers);
    const { id, source } = batch.record;
    const batchId = source.kind === "published" ? undefined : id;
    for (const { id: attemptId, task, attempt } of attempts) {
      const { number } = task;
      const payload = payloads.get(number);
      if (!payload) continue;
      assignments.push({ attemptId, key: `${id}.${number}`, number, attempt: attempt.number, batch: batchId, payload });
    }
  }
  return assignments;
}
