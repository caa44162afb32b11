import { setTimeout as sleep } from "node:timers/promises";
import type { ClaimEffectAnswer, ClaimEffectRequest, FinishEffectRequest } from "../protocol/worker.js";
import { type Batch, parseAttemptId } from "./rules/batch.js";
import type { MasterSession } from "./session.js";
import type { Effect } from "./store/store.js";

/** How long after its claim a rival's effect is waited for. Skipping it could end in that rival being killed mid-effect. */
const RIVAL_WAIT_MS = 10_000;
const RIVAL_POLL_MS = 50;

/** The claim is one insert that yields to an existing row, so of any number of rivals exactly one is granted it. */
export async function claimEffect(
  session: MasterSession,
  workerId: string,
  request: ClaimEffectRequest,
): Promise<ClaimEffectAnswer> {
  for (;;) {
    const held = session.queues.heldBy(workerId).get(request.attemptId);
    if (!held) {
      await session.durable();
      return { claim: "aborted" };
    }
    const effect = effectOf(session, held.batch, held.task.number, request);
    session.commits.next.effects.push({ step: "claim", effect });
    await session.durable();
    const standing = await settledClaim(session, held.batch, effect);
    if (standing?.claimId === effect.claimId) return { claim: "granted" };
    if (standing) return { claim: standing.finished ? "done" : "unfinished" };
  }
}

/** Counts also after the attempt has ended: the effect has happened all the same. */
export async function finishEffect(session: MasterSession, request: FinishEffectRequest): Promise<void> {
  const named = parseAttemptId(request.attemptId);
  const batch = named && session.queues.batch(named.batch);
  if (named && batch) {
    const step = request.outcome === "done" ? "finish" : "free";
    session.commits.next.effects.push({ step, effect: effectOf(session, batch, named.number, request) });
  }
  await session.durable();
}

export function isUnderWay(batch: Batch, { attemptId }: Effect): boolean {
  return [...batch.held].some(({ id, attempt }) => id === attemptId && attempt.standing === "on-time");
}

/** The key's claim, once no rival is likely to finish or free it. */
async function settledClaim(session: MasterSession, batch: Batch, ours: Effect): Promise<Effect | undefined> {
  for (;;) {
    const claim = await session.store.effect(ours.batch, ours.key);
    if (!claim || claim.finished || claim.claimId === ours.claimId) return claim;
    if (!isUnderWay(batch, claim) || session.nowMs() - claim.atMs >= RIVAL_WAIT_MS) return claim;
    await sleep(RIVAL_POLL_MS);
    if (session.ending) throw session.ending;
  }
}

function effectOf(
  session: MasterSession,
  { record }: Batch,
  number: number,
  { key, claimId, attemptId }: ClaimEffectRequest,
): Effect {
  const scoped = record.source.kind === "published" ? `${number}/${key}` : key;
  return { batch: record.id, key: scoped, claimId, attemptId, atMs: session.nowMs(), finished: false };
}
