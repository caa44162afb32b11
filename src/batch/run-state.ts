import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { systemCause } from "../config/parsing/text-file.js";
import { InputError } from "../model/problems.js";
import { FileLease } from "../state/file-lease.js";
import { retryBatch } from "../tasks/batches.js";
import type { Batch } from "../tasks/rules/batch.js";
import type { MasterSession } from "../tasks/session.js";
import { type BatchInput, rulesFor, submitBatch } from "../tasks/submit.js";

const POOL = { name: "local", queue: "local" };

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

/** The folder's batch, with all that is not done open again, or else a new one. */
export async function resumeOrSubmit(
  session: MasterSession,
  folder: string,
  origin: Origin,
  input: BatchInput,
): Promise<Batch> {
  const [batch] = session.queues.batches();
  if (!batch) return submitBatch(session, { pool: POOL, input, origin });
  const changes = Object.entries(origin).flatMap(([what, now]) => {
    const then = batch.record.origin?.[what];
    return then === now ? [] : [`the ${what} has changed: it was ${then}, and is now ${now}`];
  });
  if (changes.length > 0) {
    const remedy = "To start over, delete that folder or name another with --state.";
    throw new InputError(
      [`cannot resume the batch in ${folder}:`, ...changes.map((it) => `  ${it}`), remedy].join("\n"),
    );
  }
  const rules = rulesFor(session.settings(), POOL);
  if (rules.deadlineMs !== batch.record.rules.deadlineMs) batch.record.missedDeadlines = 0;
  batch.record.rules = rules;
  // The lock proves that the earlier run is dead, and its packages are not to blame for that.
  for (const held of batch.held) batch.drop(held, {}, session.nowMs());
  session.commits.touch(batch);
  await retryBatch(session, batch);
  return batch;
}
