import { fits, type Resources } from "../../model/resources.js";
import { type DraftNode, fitsAtOnce, roomSoon } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { SNUGNESS_WEIGHT } from "../tuning.js";

export function nodesWithRoom(pool: DraftPool, nodes: readonly DraftNode[], atOnce: boolean): DraftNode[] {
  const { shape } = pool.spec;
  return nodes.filter((node) => (atOnce ? fitsAtOnce(shape, node) : fits(shape, roomSoon(node))) && pool.mayUse(node));
}

/** The node whose free room has the most similar shape, so that the least is stranded. */
export function mostSimilar(shape: Resources, nodes: readonly DraftNode[]): DraftNode | undefined {
  let best: DraftNode | undefined;
  let bestScore = Number.NEGATIVE_INFINITY;
  for (const node of nodes) {
    const score = similarity(shape, node.free);
    if (score > bestScore) [best, bestScore] = [node, score];
  }
  return best;
}

function similarity(shape: Resources, room: Resources): number {
  const cpu = shape.cpu / room.cpu || 0;
  const memory = shape.memoryMb / room.memoryMb || 0;
  const larger = Math.max(cpu, memory);
  const strandsGpu = room.gpu > 0 && shape.gpu === 0;
  return (Math.min(cpu, memory) / larger || 0) + SNUGNESS_WEIGHT * larger - (strandsGpu ? 1 + SNUGNESS_WEIGHT : 0);
}
