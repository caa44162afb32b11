import { InputError } from "../../model/problems.js";
import { countFitting } from "../../model/resources.js";
import type { Pool, Snapshot } from "../../model/snapshot.js";
import { MAX_WORKERS } from "../pools/pool-fields.js";

function wantedBy(pool: Pool): number {
  const { ready, inFlight, peak, concurrency, min, max, fallback, pinned, spare = 0, burstTasks = 0 } = pool;
  const stream = ((pool.arrivalRate ?? pool.publishRate) * pool.taskTimeMs) / 1000;
  const tasks = Math.max(peak, (ready ?? 0) + (inFlight ?? 0), ...(pool.maxWaitMs ? [stream, burstTasks] : []));
  return pinned ?? Math.min(max, Math.max(min, fallback, Math.ceil(tasks / concurrency) + spare));
}

/** About the most workers that a plan could hold: the smallest take the nodes first. */
function mostWorkers({ nodes, pools }: Snapshot): number {
  const roomFor = ({ shape }: Pool): number =>
    nodes.reduce((count, { capacity }) => count + countFitting(shape, capacity), 0);
  const demands = pools.filter((pool) => !pool.excluded).map((pool) => ({ pool, wanted: wantedBy(pool) }));
  const allWanted = demands.reduce((count, { wanted }) => count + wanted, 0);
  if (allWanted <= MAX_WORKERS) return allWanted;
  const smallestFirst = demands
    .map(({ pool, wanted }) => ({ wanted, room: roomFor(pool) }))
    .filter(({ room }) => room > 0)
    .sort((a, b) => b.room - a.room);
  let [workers, freeShare] = [0, 1];
  for (const { wanted, room } of smallestFirst) {
    const placed = Math.min(wanted, room * freeShare);
    workers += placed;
    freeShare -= placed / room;
  }
  return workers;
}

/** A few lines can ask for millions of workers, usually by a wrong unit, and planning them would take for ever. */
export function refuseOversizedPlan(snapshot: Snapshot, file: string): void {
  if (mostWorkers(snapshot) <= MAX_WORKERS) return;
  throw new InputError(
    `${file}: has tasks and room for more than the limit of ${MAX_WORKERS} workers; check the units of cpu and memory`,
  );
}
