import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { systemCause } from "../config/parsing/text-file.js";
import { counted } from "../model/format.js";
import { InputError } from "../model/problems.js";
import { FileLease } from "../state/file-lease.js";
import { retryBatch } from "../tasks/batches/batches.js";
import { type Revision, reviseBatch } from "../tasks/batches/revise.js";
import { type BatchInput, rulesFor, submitBatch } from "../tasks/batches/submit.js";
import { type Batch, parseAttemptId } from "../tasks/rules/batch.js";
import type { BatchWarning } from "../tasks/rules/status.js";
import type { MasterSession } from "../tasks/session.js";
import { changedFiles, type FileDigests } from "./command-files.js";
import { spilledFileOf } from "./spilled-result.js";

const POOL = { name: "local", queue: "local" };
const START_OVER = "To start over, delete that folder or name another with --state.";

/** What a run must share with the one that it resumes, by what a message calls it. */
export type Origin = Readonly<Record<"input" | "command" | "package size" | "header setting", string>>;

export function statePaths(folder: string) {
  return {
    lock: join(folder, "batch.lock"),
    store: join(folder, "batch.db"),
    results: join(folder, "batch-results"),
    spool: join(folder, "batch-input"),
  };
}

/** Creates the state folder and locks it. The kernel frees the lock when its process dies. */
export async function lockState(folder: string): Promise<FileLease> {
  const { lock, results } = statePaths(folder);
  const lease = new FileLease(lock);
  const isOurs = await mkdir(results, { recursive: true, mode: 0o700 })
    .then(() => lease.acquire())
    .catch((error) => {
      throw new Error(`cannot use the state folder ${folder}: ${systemCause(error)}`);
    });
  if (!isOurs) throw new Error(`another batch run is using the state folder ${folder}`);
  return lease;
}

export interface Job {
  readonly origin: Origin;
  readonly input: BatchInput;
  readonly commandFiles: FileDigests;
  /** Take a changed input, and keep the results of the packages that are the same. */
  readonly reuse: boolean;
}

export interface Started {
  readonly batch: Batch;
  readonly warnings: readonly BatchWarning[];
}

/** The folder's batch, with all that is not done open again, or else a new one. */
export async function resumeOrSubmit(session: MasterSession, folder: string, job: Job): Promise<Started> {
  const [batch] = session.queues.batches();
  const files = JSON.stringify(job.commandFiles);
  if (!batch) {
    const submission = { pool: POOL, input: job.input, origin: { ...job.origin, files } };
    return { batch: await submitBatch(session, submission), warnings: [] };
  }
  const { record } = batch;
  const revision = await checkSameJob(session, folder, batch, job);
  const rules = rulesFor(session.settings(), POOL);
  if (rules.deadlineMs !== record.rules.deadlineMs) record.missedDeadlines = 0;
  record.rules = rules;
  // The lock proves that the earlier run is dead, and its packages are not to blame for that.
  for (const held of batch.held) batch.drop(held, {}, session.nowMs());
  revision?.apply();
  // The digests stay those of the oldest result that is kept, so that every later resume warns too.
  const earlierFiles = (record.done > 0 && record.origin?.files) || files;
  record.origin = { ...job.origin, files: earlierFiles };
  session.commits.touch(batch);
  await retryBatch(session, batch);
  return {
    batch,
    warnings: editWarnings(changedFiles(JSON.parse(earlierFiles), job.commandFiles), record.done, folder),
  };
}

/** Throws unless the job is the folder's own, or differs only in an input that it was told to take. */
async function checkSameJob(
  session: MasterSession,
  folder: string,
  batch: Batch,
  job: Job,
): Promise<Revision | undefined> {
  const { origin = {}, source, done } = batch.record;
  const changes = Object.entries(job.origin).filter(([what, now]) => origin[what] !== now);
  if (changes.length === 0) return undefined;
  const isOnlyInput = changes.every(([what]) => what === "input") && source.kind === "stored";
  const revision =
    isOnlyInput && "packages" in job.input ? await reviseBatch(session, batch, job.input.packages) : undefined;
  if (revision && job.reuse) return revision;
  const offer = `Add --reuse to keep the ${revision?.reusable} of ${counted(done, "finished package")} whose bytes are unchanged, and run the rest.`;
  throw new InputError(
    [
      `cannot resume the batch in ${folder}:`,
      ...changes.map(([what, now]) => `  the ${what} has changed: it was ${origin[what]}, and is now ${now}`),
      ...(revision?.reusable ? [offer] : []),
      START_OVER,
    ].join("\n"),
  );
}

function editWarnings(files: readonly string[], done: number, folder: string): BatchWarning[] {
  if (files.length === 0) return [];
  const message =
    `${files.join(" and ")} ${files.length === 1 ? "has" : "have"} changed since this batch began. The results of ` +
    `${counted(done, "finished package")} are kept as they are. To make them again, delete ${folder}`;
  return [{ kind: "command-changed", message }];
}

/** Removes the files of attempts that lost or were killed, and a copy of the input that a kill left. */
export async function removeLeftovers(session: MasterSession, folder: string): Promise<void> {
  const { results, spool } = statePaths(folder);
  await rm(spool, { force: true });
  await session.durable();
  for (const name of await readdir(results)) {
    const attempt = parseAttemptId(name);
    if (!attempt) continue;
    const isDone = session.queues.batch(attempt.batch)?.isDone(attempt.number);
    const [result] = isDone ? await session.store.blobs("results", attempt.batch, [attempt.number]) : [];
    if (!result || spilledFileOf(result.bytes) !== name) await rm(join(results, name), { force: true });
  }
}
