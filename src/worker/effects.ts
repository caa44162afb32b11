import { randomUUID } from "node:crypto";
import { InputError } from "../model/problems.js";
import { type ClaimEffectAnswer, type FinishEffectRequest, LIMITS, WORKER_ROUTES } from "../protocol/worker.js";
import type { DaemonLink } from "./daemon-link.js";
import { warn } from "./log.js";

const CLAIMS: readonly unknown[] = ["granted", "done", "unfinished", "aborted"];

/** Must be called once the effect is known to have happened, or not to have. */
export type FinishEffect = (outcome: FinishEffectRequest["outcome"]) => Promise<unknown>;

/**
 * Gives nothing when the effect is to be skipped, and rejects when the attempt is over.
 * Neither request can be cancelled: a claim that was granted unheard would keep every attempt from acting.
 */
export async function claimEffect(link: DaemonLink, attemptId: string, key: string): Promise<FinishEffect | undefined> {
  if (typeof key !== "string" || key === "" || key.length > LIMITS.effectKeyLength) {
    throw new InputError(`the key of an effect must be a string of 1 to ${LIMITS.effectKeyLength} characters`);
  }
  const body = { attemptId, key, claimId: randomUUID() };
  const { claim } = await link.requestUntilAnswered<ClaimEffectAnswer>({
    route: WORKER_ROUTES.claimEffect,
    body,
    isAnswer: (answer) => CLAIMS.includes(answer.claim),
  });
  if (claim === "aborted") throw new Error(`this attempt is over, so "${key}" is left to another`);
  if (claim === "unfinished") warn(`skipping "${key}": another attempt claimed it, and may not have finished it`);
  if (claim !== "granted") return undefined;
  return (outcome) => link.requestUntilAnswered({ route: WORKER_ROUTES.finishEffect, body: { ...body, outcome } });
}

export async function once(link: DaemonLink, attemptId: string, key: string, effect: () => unknown): Promise<boolean> {
  const finish = await claimEffect(link, attemptId, key);
  if (!finish) return false;
  try {
    await effect();
  } catch (error) {
    await finish("failed");
    throw error;
  }
  await finish("done");
  return true;
}
