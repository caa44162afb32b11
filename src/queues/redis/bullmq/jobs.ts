import { z } from "zod";
import { parseJson } from "../../replies.js";
import { optionalNumber, optionalText, type Round } from "../round.js";

export interface ActiveJob {
  readonly worker: string | null;
  readonly startedAtMs: number | null;
  /** Unlocked, its worker has died, and the next worker to look will run it again. */
  readonly locked: boolean;
}

const activeFields = z.tuple([optionalText, optionalNumber, optionalNumber]);
const waitingFields = z.tuple([optionalNumber, optionalNumber, optionalText]);
const options = z.object({ delay: z.number() });

/** Leaves out the jobs that have ended since they were listed. */
export async function readActiveJobs(round: Round, base: string, ids: readonly string[]): Promise<ActiveJob[]> {
  const jobs = ids.map(async (id) => {
    const [locks, [worker, startedAtMs, finishedAtMs]] = await Promise.all([
      round.count("exists", `${base}${id}:lock`),
      round.ask(activeFields, "hmget", `${base}${id}`, "pb", "processedOn", "finishedOn"),
    ]);
    const hasEnded = locks === 0 && (startedAtMs === null || finishedAtMs !== null);
    return hasEnded ? [] : [{ worker, startedAtMs, locked: locks > 0 }];
  });
  return (await Promise.all(jobs)).flat();
}

/** Since when each waiting job has been ready. It keeps its `timestamp` through a delay and through retries. */
export function arrivalsMs(round: Round, base: string, ids: readonly string[]): Promise<(number | undefined)[]> {
  const arrivals = ids.map(async (id) => {
    const [addedAtMs, triedAtMs, opts] = await round.ask(
      waitingFields,
      "hmget",
      base + id,
      "timestamp",
      "processedOn",
      "opts",
    );
    if (addedAtMs === null) return undefined;
    return Math.max(addedAtMs + (parseJson(options, opts)?.delay ?? 0), triedAtMs ?? 0);
  });
  return Promise.all(arrivals);
}
