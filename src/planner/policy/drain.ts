import { fits, minus, plus, type Resources } from "../../model/resources.js";
import { type DraftNode, fitsAtOnce, isPending, type Leaving, type Placement } from "../draft.js";
import { drainMs } from "./drain-time.js";

/** How long until `shape` could start on the node, once `victims` have had their pills too. */
export function delayMs(node: DraftNode, shape: Resources, victims: readonly Placement[]): number {
  if (fitsAtOnce(shape, node)) return 0;
  const pilled = victims.map(
    ({ worker, shape, pool }): Leaving => ({ worker, shape, inMs: drainMs(worker, pool.spec) }),
  );
  if (pilled.length > 1) pilled.sort((a, b) => b.inMs - a.inMs);
  let free = minus(node.free, node.late);
  let places = node.places - node.leaving.length;
  let waitMs = 0;
  for (let at = 0; places++ <= 0 || !fits(shape, free); ) {
    const victimInMs = pilled.at(-1)?.inMs ?? Number.POSITIVE_INFINITY;
    const next = (node.leaving[at]?.inMs ?? victimInMs) < victimInMs ? node.leaving[at++] : pilled.pop();
    if (!next) break;
    free = plus(free, next.shape);
    waitMs = next.inMs;
  }
  return waitMs;
}

/** The workers that hold no room yet, and have to wait for tasks on the node to end. Earlier ones get room first. */
export function waitingForDrain(node: DraftNode): Placement[] {
  if (node.draining.length + node.stopped.length === 0) return [];
  let free = minus(node.free, node.late);
  let places = node.places - node.leaving.length;
  const waiting: Placement[] = [];
  for (const placement of node.placements.filter(isPending).reverse()) {
    free = plus(free, placement.shape);
    if (++places <= 0 || !fits(placement.shape, free)) waiting.push(placement);
  }
  return waiting.reverse();
}

/** How long each of the workers that `waitingForDrain` gives is expected to wait. */
export function drainWaits(node: DraftNode): { placement: Placement; waitMs: number }[] {
  const waiting = waitingForDrain(node);
  if (waiting.length === 0) return [];
  const leaving = node.leaving.toReversed();
  let free = waiting.reduce((room, { shape }) => plus(room, shape), minus(node.free, node.late));
  let places = node.places - node.leaving.length + waiting.length;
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
