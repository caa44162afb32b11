import { drawWorkload } from "../scenario/draw.js";
import { isMet } from "./requirements.js";
import type { Question } from "./trials.js";

/** A task that would end too late even if it started the moment it arrives. Times are in seconds. */
export interface LateTask {
  readonly pool: string;
  readonly arrival: number;
  readonly duration: number;
}

/** Of the tasks that rule out a required end, whatever the nodes and settings, the one that ends last. */
export function findLateTask({ file, requirements }: Question, seed: number): LateTask | undefined {
  const ends = requirements.filter(({ figure }) => figure === "makespan" || figure === "finishedAt");
  const { count, pool, arrivalMs, durationMs } = drawWorkload(file, seed);
  let latest: LateTask | undefined;
  let latestEndMs = 0;
  for (let task = 0; task < count; task++) {
    const [atMs = 0, lengthMs = 0] = [arrivalMs[task], durationMs[task]];
    const endMs = atMs + lengthMs;
    const name = file.pools[pool[task] ?? 0]?.name ?? "";
    if (endMs > latestEndMs && ends.some((one) => (one.pool ?? name) === name && !isMet(one, endMs / 1000))) {
      latest = { pool: name, arrival: atMs / 1000, duration: lengthMs / 1000 };
      latestEndMs = endMs;
    }
  }
  return latest;
}
