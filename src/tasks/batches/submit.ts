import { randomBytes } from "node:crypto";
import { formatDuration } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import { LIMITS } from "../../protocol/worker.js";
import { serveWaiting } from "../dispatch.js";
import { UnavailableError } from "../errors.js";
import { IndexWriter } from "../input/package-index.js";
import type { Package } from "../input/packages.js";
import { BYTES_LIMIT } from "../payloads.js";
import type { Batch } from "../rules/batch.js";
import {
  type BatchPlan,
  NO_SPECULATION,
  type NumberRange,
  type Rules,
  type Source,
  type Speculation,
} from "../rules/model.js";
import type { MasterSession } from "../session.js";
import type { TaskPool, TaskSettings } from "../settings.js";
import { findBatch } from "./batches.js";

const MAX_BATCHES = 10_000;
const MAX_PACKAGES = 10_000_000;
const MAX_NUMBERS_PER_PACKAGE = 1_000_000;
/** An input is stored in steps of this size, or this many packages, so that it is never held whole. */
const STEP_BYTES = 2 * 1024 * 1024;
const STEP_PACKAGES = 5000;

export type BatchInput =
  | { readonly packages: AsyncIterable<Package> }
  | { readonly range: NumberRange; readonly packageSize: number }
  | { readonly after: string; readonly allAtOnce: boolean };

/** What a batch may set for itself. */
export interface RuleChoices {
  readonly deadlineMs?: number | undefined;
  readonly maxAttempts?: number | undefined;
  readonly thresholdPercent?: number | undefined;
  readonly minTimeMs?: number | undefined;
  readonly multiplier?: number | undefined;
}

export interface Submission extends RuleChoices, Pick<BatchPlan, "name" | "key" | "finishByMs" | "origin"> {
  readonly pool: TaskPool;
  readonly input: BatchInput;
}

/** The batch's choice, else its pool's, else the settings'. */
export function rulesFor(settings: TaskSettings, pool: TaskPool, choices: RuleChoices = {}): Rules {
  const deadlineMs =
    choices.deadlineMs ?? pool.deadlineMs ?? Math.min(settings.tasks.deadlineMs, settings.tasks.maxDurationMs);
  if (deadlineMs > settings.tasks.maxDurationMs) {
    const limit = formatDuration(settings.tasks.maxDurationMs);
    throw new InputError(`a deadline of ${formatDuration(deadlineMs)} is above tasks.max-duration, ${limit}`);
  }
  const chosen = (key: keyof Speculation): number => choices[key] ?? settings.speculation[key];
  return {
    deadlineMs,
    maxAttempts: choices.maxAttempts ?? settings.tasks.maxAttempts,
    speculation: {
      thresholdPercent: chosen("thresholdPercent"),
      minTimeMs: chosen("minTimeMs"),
      multiplier: chosen("multiplier"),
    },
  };
}

/** Durable once it resolves. A batch whose input breaks off leaves nothing behind. */
export async function submitBatch(session: MasterSession, submission: Submission): Promise<Batch> {
  const { pool, input, name, key, finishByMs, origin } = submission;
  const earlier = key === undefined ? undefined : session.queues.batches().find(({ record }) => record.key === key);
  if (earlier?.state === "receiving") throw new UnavailableError("a batch with this key is still arriving");
  if (earlier) return session.durable().then(() => earlier);
  const rules = rulesFor(session.settings(), pool, submission);
  const { source, total } = sourceOf(session, input);
  const batch = create(session, pool, { name, key, finishByMs, origin, source, rules });
  try {
    session.queues.accept(batch, "packages" in input ? await receive(session, batch, input.packages) : total);
  } catch (error) {
    session.remove(batch);
    throw error;
  }
  serveWaiting(session);
  await session.durable();
  return batch;
}

/** Adds tasks to a pool's queue, all or none, and gives the number of the first. `alongside` joins their transaction. */
export async function publish(
  session: MasterSession,
  pool: TaskPool,
  payloads: readonly Buffer[],
  alongside?: (batch: Batch, first: number) => void,
): Promise<number> {
  for (const payload of payloads) checkSize(payload, "a task");
  const { maxDurationMs, maxAttempts } = session.settings().tasks;
  const deadlineMs = Math.min(pool.deadlineMs ?? maxDurationMs, maxDurationMs);
  const rules = { deadlineMs, maxAttempts, speculation: NO_SPECULATION };
  const batch = session.queues.published(pool.queue) ?? create(session, pool, { source: { kind: "published" }, rules });
  const { record } = batch;
  record.rules = rules;
  if (record.done === record.total) record.largestPayloadBytes = 0;
  const first = record.total + 1;
  for (const [at, payload] of payloads.entries()) storePayload(session, batch, first + at, payload);
  session.queues.accept(batch, record.total + payloads.length);
  alongside?.(batch, first);
  serveWaiting(session);
  await session.durable();
  return first;
}

function create(session: MasterSession, pool: TaskPool, plan: Omit<BatchPlan, "id" | "pool" | "queue">): Batch {
  if (session.queues.batches().length >= MAX_BATCHES) {
    throw new InputError(`the store holds ${MAX_BATCHES} batches, which is its limit: lower tasks.retention`);
  }
  // The letter keeps it from being read as a number.
  const id = `b${randomBytes(5).toString("hex")}`;
  return session.queues.create({ ...plan, id, pool: pool.name, queue: pool.queue }, session.nowMs());
}

function sourceOf(session: MasterSession, input: BatchInput): { source: Source; total: number } {
  if ("packages" in input) return { source: { kind: "stored" }, total: 0 };
  if ("range" in input) {
    const { range, packageSize } = input;
    if (packageSize > MAX_NUMBERS_PER_PACKAGE) {
      throw new InputError(`a package holds at most ${MAX_NUMBERS_PER_PACKAGE} numbers of a range`);
    }
    const total = checkedCount(Math.ceil((range.last - range.first + 1) / packageSize));
    return { source: { kind: "range", ...range, packageSize }, total };
  }
  const { record } = findBatch(session, input.after);
  if (record.source.kind === "published")
    throw new InputError(`${input.after} is a queue, which never ends: name a batch`);
  if (record.phase !== "accepted")
    throw new InputError(`batch ${record.id} is ${record.phase}, so no stage can follow it`);
  const { allAtOnce } = input;
  return { source: { kind: "results", batch: record.id, allAtOnce }, total: allAtOnce ? 1 : record.total };
}

async function receive(session: MasterSession, batch: Batch, packages: AsyncIterable<Package>): Promise<number> {
  let count = 0;
  let unstoredBytes = 0;
  const index = new IndexWriter(session, batch.record.id);
  for await (const one of packages) {
    const { payload, headerBytes } = one;
    if (batch.state !== "receiving") break;
    checkSize(payload, `package ${checkedCount(++count)}`);
    storePayload(session, batch, count, payload);
    index.add(one);
    batch.record.headerBytes = headerBytes;
    unstoredBytes += payload.length;
    if (unstoredBytes < STEP_BYTES && count % STEP_PACKAGES !== 0) continue;
    await session.durable();
    unstoredBytes = 0;
  }
  if (batch.state !== "receiving") throw new InputError("the batch was cancelled while its input arrived");
  index.finishPage();
  return count;
}

export function storePayload(session: MasterSession, { record }: Batch, number: number, bytes: Buffer): void {
  record.largestPayloadBytes = Math.max(record.largestPayloadBytes, bytes.length);
  session.commits.next.blobs.payloads.push({ batch: record.id, number, attempt: 0, atMs: session.nowMs(), bytes });
}

function checkSize(payload: Buffer, what: string): void {
  if (payload.length > LIMITS.bytes) throw new InputError(`${what} is larger than ${BYTES_LIMIT}`);
}

export function checkedCount(packages: number): number {
  if (packages <= MAX_PACKAGES) return packages;
  throw new InputError(`a batch has at most ${MAX_PACKAGES} packages: raise the package size`);
}
