import { fits, type Resources } from "../../model/resources.js";
import { type Draft, type DraftNode, fitsAtOnce, hasPlaceOn, roomSoon } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import type { PoolKind } from "../pool-kind.js";
import { FREE_ROOM, SNUGNESS_WEIGHT } from "../tuning.js";

/** One kind's way through the nodes: those that it compares now, and from where in `order` it takes more. */
interface Scan {
  readonly order: readonly DraftNode[];
  readonly compared: DraftNode[];
  next: number;
}

/** Finds room that nobody has to give up. It does not see room that is freed after it was made. */
export class FreeRoom {
  readonly #draft: Draft;
  readonly #atOnce: boolean;
  readonly #nodes: readonly DraftNode[];
  readonly #sortsNodes: boolean;
  readonly #scans = new Map<PoolKind, Scan>();

  /** `atOnce` leaves out room that is still draining. `pools` are those that may ask. */
  constructor(draft: Draft, pools: readonly DraftPool[], atOnce: boolean) {
    this.#draft = draft;
    this.#atOnce = atOnce;
    draft.steps.spend(draft.nodes.length);
    this.#nodes = draft.nodes.filter(({ free }) => fits(draft.smallestShape, free));
    const isLarge = this.#nodes.length > FREE_ROOM.nodesCompared;
    this.#sortsNodes =
      isLarge && this.#nodes.length * new Set(pools.map(({ kind }) => kind)).size <= FREE_ROOM.mostSorted;
  }

  /** The node whose free room has the most similar shape, so that the least is stranded. */
  nodeFor(pool: DraftPool): DraftNode | undefined {
    const scan = this.#scans.get(pool.kind) ?? this.#beginScan(pool);
    const { order, compared } = scan;
    const from = scan.next;
    let kept = 0;
    for (const node of compared) if (this.#hasRoom(node, pool)) compared[kept++] = node;
    this.#draft.steps.spend(compared.length);
    compared.length = kept;
    while (compared.length < FREE_ROOM.nodesCompared && scan.next < order.length) {
      const node = order[scan.next++] as DraftNode;
      if (this.#hasRoom(node, pool)) compared.push(node);
    }
    this.#draft.steps.spend((scan.next - from) / 2);
    return mostSimilar(pool.spec.shape, compared);
  }

  #beginScan(pool: DraftPool): Scan {
    let order = this.#nodes;
    if (this.#sortsNodes) {
      this.#draft.steps.spend(order.length * Math.log2(order.length));
      order = order
        .filter((node) => this.#hasRoom(node, pool))
        .map((node) => ({ node, score: similarity(pool.spec.shape, node.free) }))
        .sort((a, b) => b.score - a.score)
        .map(({ node }) => node);
    }
    const scan = { order, compared: [], next: 0 };
    this.#scans.set(pool.kind, scan);
    return scan;
  }

  #hasRoom(node: DraftNode, pool: DraftPool): boolean {
    const { shape } = pool.spec;
    const isFree = this.#atOnce ? fitsAtOnce(shape, node) : node.places > 0 && fits(shape, roomSoon(node));
    return isFree && pool.mayUse(node) && hasPlaceOn(node, pool);
  }
}

function mostSimilar(shape: Resources, nodes: readonly DraftNode[]): DraftNode | undefined {
  let best: DraftNode | undefined;
  let bestScore = Number.NEGATIVE_INFINITY;
  for (const node of nodes) {
    const score = similarity(shape, node.free);
    if (score <= bestScore) continue;
    best = node;
    bestScore = score;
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
