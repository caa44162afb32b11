import { createHash } from "node:crypto";
import { InputError } from "../model/problems.js";
import { publish } from "./batches/submit.js";
import type { Batch } from "./rules/batch.js";
import type { MasterSession } from "./session.js";
import type { TaskPool } from "./settings.js";

/**
 * Like `publish`, but a repeat with the same key adds nothing and gets the first answer. The key is kept as a finished
 * effect of the queue, written in the tasks' own transaction, and so expires after the retention.
 */
export async function publishOnce(
  session: MasterSession,
  pool: TaskPool,
  payloads: readonly Buffer[],
  key: string,
): Promise<number> {
  // A repeat can overtake a first request that is still being stored.
  const subject = JSON.stringify([pool.queue, key]);
  const turn = Promise.allSettled([session.publications.get(subject)]).then(() =>
    publishUnlessKnown(session, pool, payloads, key),
  );
  session.publications.set(subject, turn);
  return turn.finally(() => session.publications.get(subject) === turn && session.publications.delete(subject));
}

async function publishUnlessKnown(session: MasterSession, pool: TaskPool, payloads: readonly Buffer[], key: string) {
  // The keys of tasks' own effects begin with a number.
  const name = `publish/${key}`;
  const digest = digestOf(payloads);
  const batch = session.queues.published(pool.queue);
  const earlier = batch && (await session.store.effect(batch.record.id, name));
  if (earlier?.claimId === digest) return Number(earlier.attemptId);
  if (earlier) throw new InputError(`the key ${JSON.stringify(key)} has been used for other tasks`);
  return publish(session, pool, payloads, ({ record }: Batch, first: number) => {
    const effect = {
      batch: record.id,
      key: name,
      claimId: digest,
      attemptId: `${first}`,
      atMs: session.nowMs(),
      finished: true,
    };
    session.commits.next.effects.push({ step: "claim", effect }, { step: "finish", effect });
  });
}

function digestOf(payloads: readonly Buffer[]): string {
  const hash = createHash("sha256");
  for (const payload of payloads) hash.update(`${payload.length} `).update(payload);
  return hash.digest("hex");
}
