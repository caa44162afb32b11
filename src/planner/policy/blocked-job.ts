import { DEFAULT_SIZING, type JobToYieldTo, type Pool } from "../../model/snapshot.js";

/** A blocked job needs room as a pinned pool does, so the same search finds it. */
export function asPool({ exceptPools: _, count, ...job }: JobToYieldTo): Pool {
  const noQueue = { ready: 0, inFlight: 0, publishRate: 0, peak: 0, starvedForMs: 0 };
  return { ...DEFAULT_SIZING, ...noQueue, ...job, pinned: count, startupMs: 0, interruptible: false };
}
