import { snapshotFromForm } from "../../src/config/snapshots/reader.js";
import type { Plan } from "../../src/model/plan.js";
import type { Snapshot } from "../../src/model/snapshot.js";
import { plan } from "../../src/planner/planner.js";

export const nodes = (count: number, fields = {}) =>
  Array.from({ length: count }, (_, index) => ({ id: `n${index + 1}`, cpu: 16, memory: "64GB", ...fields }));

export const pool = (name: string, fields = {}) => ({ name, cpu: 2, memory: "4GB", taskTime: "20s", ...fields });

/** `count` workers on each of the nodes, named like `ct-n1-busy-1`. */
export const workers = (name: string, onNodes: string[], count: number, state = "busy", fields = {}) =>
  onNodes.flatMap((node) =>
    Array.from({ length: count }, (_, index) => {
      return { id: `${name}-${node}-${state}-${index + 1}`, pool: name, node, state, ...fields };
    }),
  );

/** Plans on a snapshot in the form that `poolwright plan` reads. */
export function planFor(form: object) {
  const snapshot = snapshotFromForm(form, "the test");
  const result = plan(snapshot);
  return {
    ...result,
    snapshot,
    targets: Object.fromEntries(result.outcomes.map(({ pool, target }) => [pool, target])),
    outcome: Object.fromEntries(result.outcomes.map((outcome) => [outcome.pool, outcome])),
    stopped: result.stop.map(({ worker }) => worker),
    killed: result.stop.filter(({ how }) => how === "kill").map(({ worker }) => worker),
  };
}

/** The snapshot once stopped and draining workers have gone and new ones are in `state`, with the same figures. */
export function carriedOut(snapshot: Snapshot, { start, stop }: Plan, state = "busy"): Snapshot {
  const stopped = new Set(stop.map(({ worker }) => worker));
  const kept = snapshot.workers
    .filter((worker) => !stopped.has(worker.id) && worker.state !== "draining")
    .map((worker) => (worker.state === "waiting" ? { ...worker, state } : worker));
  const added = start.map(({ pool, node, onTurn }, index) => {
    const { shape } = snapshot.pools.find(({ name }) => name === pool);
    return { id: `new-${index}`, pool, node, shape, state, onTurn };
  });
  const all = [...kept, ...added];
  const pools = snapshot.pools.map((pool) => ({
    ...pool,
    starvedForMs: all.some((worker) => worker.pool === pool.name) ? 0 : pool.starvedForMs,
  }));
  return { ...snapshot, pools, workers: all };
}
