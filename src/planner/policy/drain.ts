import { fits, minus, plus, type Resources } from "../../model/resources.js";
import type { Worker } from "../../model/snapshot.js";
import { type Draft, type DraftNode, fitsAtOnce, isPending, mayBeBusy, type Placement } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";

/** How long a worker is expected to hold its room after a pill. Long tasks tend to go on, so age counts against it. */
export function drainMs(worker: Worker | undefined, pool: DraftPool | undefined): number {
  if (!worker || (!mayBeBusy(worker) && worker.state !== "draining")) return 0;
  const taskTimeMs = pool?.spec.taskTimeMs ?? 0;
  const ageMs = worker.busyForMs ?? worker.drainingForMs ?? taskTimeMs / 2;
  return Math.max(taskTimeMs - ageMs / 2, ageMs / 2);
}

/** Those whose room the node has yet to get back, the soonest first. */
function leavingWorkers(
  draft: Draft,
  node: DraftNode,
  victims: readonly Placement[],
): { shape: Resources; inMs: number }[] {
  const leaving = node.draining.map((worker) => ({ shape: worker.shape, inMs: drainMs(worker, draft.poolOf(worker)) }));
  for (const { worker, pool, shape } of node.stopped)
    if (mayBeBusy(worker)) leaving.push({ shape, inMs: drainMs(worker, pool) });
  for (const { worker, pool, shape } of victims) leaving.push({ shape, inMs: drainMs(worker, pool) });
  return leaving.sort((a, b) => a.inMs - b.inMs);
}

/** How long until `shape` could start on the node, once `victims` have had their pills too. */
export function delayMs(draft: Draft, node: DraftNode, shape: Resources, victims: readonly Placement[]): number {
  if (fitsAtOnce(shape, node)) return 0;
  const leaving = leavingWorkers(draft, node, victims);
  draft.steps.spend(leaving.length * Math.log2(2 + leaving.length));
  let free = minus(node.free, node.late);
  let places = node.places - node.latePlaces;
  let waitMs = 0;
  for (const next of leaving) {
    if (places++ > 0 && fits(shape, free)) break;
    free = plus(free, next.shape);
    waitMs = next.inMs;
  }
  return waitMs;
}

/** The workers that hold no room yet, and have to wait for tasks on the node to end. Earlier ones get room first. */
export function waitingForDrain(node: DraftNode): Placement[] {
  if (node.draining.length + node.stopped.length === 0) return [];
  let free = minus(node.free, node.late);
  let places = node.places - node.latePlaces;
  const waiting: Placement[] = [];
  for (const placement of node.placements.filter(isPending).reverse()) {
    free = plus(free, placement.shape);
    if (++places <= 0 || !fits(placement.shape, free)) waiting.push(placement);
  }
  return waiting.reverse();
}

/** How long each of the workers that `waitingForDrain` gives is expected to wait. */
export function drainWaits(draft: Draft, node: DraftNode): { placement: Placement; waitMs: number }[] {
  const waiting = waitingForDrain(node);
  if (waiting.length === 0) return [];
  const leaving = leavingWorkers(draft, node, []).reverse();
  let free = waiting.reduce((room, { shape }) => plus(room, shape), minus(node.free, node.late));
  let places = node.places - node.latePlaces + waiting.length;
  let waitMs = 0;
  return waiting.map((placement) => {
    while (places <= 0 || !fits(placement.shape, free)) {
      const next = leaving.pop();
      if (!next) break;
      [free, places, waitMs] = [plus(free, next.shape), places + 1, next.inMs];
    }
    [free, places] = [minus(free, placement.shape), places - 1];
    return { placement, waitMs };
  });
}
