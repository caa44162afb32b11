import { groupOf } from "../../model/node-group.js";
import type { Outcome } from "../../model/plan.js";
import { fits, NO_RESOURCES } from "../../model/resources.js";
import type { Node, Snapshot, Worker } from "../../model/snapshot.js";
import { canHost, isOpen, type NodeNeeds, usableRoom } from "../policy/can-host.js";
import { Bin, compacted, type Items } from "./packing.js";
import { unmetWorkers } from "./unmet.js";

export interface NodeGroupNeed {
  readonly name: string;
  /** Those that take workers or still hold some, and are not draining. */
  readonly nodes: number;
  /** Those that would hold the other jobs and all the workers that the pools need. */
  readonly needed: number;
  /** The names of those that are empty now, and not needed. */
  readonly canSwitchOff: readonly string[];
}

const hasOtherJobs = (node: Node): boolean => node.hasOtherJobs || !fits(node.foreign, node.overhead ?? NO_RESOURCES);

/**
 * Packs what the pools lack into the nodes in use, then the empty ones, then new ones, and last tries to empty the
 * least used. It starts from the real placement, so that a cluster which holds everything never seems to need more.
 */
export function nodesNeeded(snapshot: Snapshot, outcomes: readonly Outcome[], clearWithinMs: number): NodeGroupNeed[] {
  const nodes = snapshot.nodes.filter(({ capacity }) => capacity.cpu > 0 && capacity.memoryMb > 0);
  const bins = new Map(nodes.filter(({ draining }) => !draining).map((node) => [node.id, new Bin(node)]));
  const all = placeRunning(snapshot, outcomes, clearWithinMs, bins);
  const isUsed = (bin: Bin): boolean => bin.size > 0 || hasOtherJobs(bin.node);
  const present = [...bins.values()].filter((bin) => isOpen(bin.node) || bin.size > 0);
  const order = (bin: Bin): number => (isUsed(bin) ? -1 : bin.node.capacity.gpu);
  present.sort((a, b) => order(a) - order(b));
  for (const some of [all, lastKnownNeeds(snapshot, outcomes, clearWithinMs)]) {
    for (const bin of present) for (const [items, count] of bin.fill(some)) items.unplaced -= count;
  }
  const added = newNodes(nodes, all);

  const occupied = new Set(snapshot.workers.map(({ node }) => node));
  const idle = present.filter((bin) => !isUsed(bin) && !occupied.has(bin.node.id));
  const needed = compacted(present.filter(isUsed), ({ node }) => !hasOtherJobs(node));

  return [...new Set(nodes.map(groupOf))].sort().map((name) => {
    const inGroup = (some: Iterable<Bin>): Node[] =>
      Array.from(some, ({ node }) => node).filter((node) => groupOf(node) === name);
    return {
      name,
      nodes: inGroup(present).length,
      needed: inGroup(needed).length + (added.get(name) ?? 0),
      canSwitchOff: inGroup(idle).map((node) => node.name ?? node.id),
    };
  });
}

function itemsOf(nodes: readonly Node[], needs: NodeNeeds, unplaced: number): Items {
  return { needs, unplaced, choice: unplaced > 0 ? nodes.filter((node) => canHost(node, needs)).length : 0 };
}

/** Unknown is not zero: a pool whose queue cannot be read keeps nodes for its last peak, though it adds none. */
function lastKnownNeeds({ nodes, pools }: Snapshot, outcomes: readonly Outcome[], clearWithinMs: number): Items[] {
  const unknown = new Map(outcomes.filter(({ limit }) => limit === "unknown-figures").map((one) => [one.pool, one]));
  return pools.flatMap((pool) => {
    const outcome = unknown.get(pool.name);
    if (!outcome) return [];
    return itemsOf(nodes, pool, unmetWorkers({ ...pool, ready: pool.peak, inFlight: 0 }, outcome, clearWithinMs));
  });
}

/** Puts the workers that stay into their nodes' bins, and gives what still needs a place. */
function placeRunning(
  { nodes, pools, workers, blocked = [] }: Snapshot,
  outcomes: readonly Outcome[],
  clearWithinMs: number,
  bins: ReadonlyMap<string, Bin>,
): Items[] {
  const byPool = new Map(pools.map(({ name }): [string, Worker[]] => [name, []]));
  for (const worker of workers) byPool.get(worker.pool)?.push(worker);
  const outcomeOf = new Map(outcomes.map((outcome) => [outcome.pool, outcome]));
  const ofPools = new Map(
    pools.map((pool) => {
      const [own = [], outcome] = [byPool.get(pool.name), outcomeOf.get(pool.name)];
      const wanted = outcome ? outcome.target + unmetWorkers(pool, outcome, clearWithinMs, own) : 0;
      const staying = own.filter(({ state, node }) => state !== "draining" && bins.has(node));
      return [pool.name, itemsOf(nodes, pool, Math.max(0, wanted - staying.length))];
    }),
  );
  for (const { pool, node, state, shape } of workers) {
    // A worker whose pool is gone, or has no valid worker.yml, cannot be started anywhere else.
    const items = ofPools.get(pool);
    const movable = items?.needs.shape.cpu ? items : itemsOf(nodes, { shape, nodeLabels: {}, allowedNodes: [] }, 0);
    if (state !== "draining") bins.get(node)?.add(movable, 1, shape);
  }
  const jobs = blocked.map((job) => itemsOf(nodes, { ...job, nodeLabels: {} }, job.count));
  return [...ofPools.values(), ...jobs].filter(
    ({ unplaced, needs }) => unplaced > 0 && needs.shape.cpu + needs.shape.memoryMb > 0,
  );
}

/** By group, the nodes to add for what is still unplaced. Each is of the kind that it would fill best. */
function newNodes(nodes: readonly Node[], all: readonly Items[]): Map<string, number> {
  const fresh = nodes.map((node) => ({
    ...node,
    foreign: node.overhead ?? NO_RESOURCES,
    eligible: true,
    draining: false,
  }));
  const groups = new Map(fresh.map((node): [string, Node[]] => [groupOf(node), []]));
  for (const node of fresh) groups.get(groupOf(node))?.push(node);
  const examples = ({ needs }: Items): Node[] =>
    [...groups.values()].flatMap((members) => members.find((node) => canHost(node, needs)) ?? []);
  const kinds = new Set(all.filter(({ unplaced }) => unplaced > 0).flatMap(examples));
  const added = new Map<string, number>();
  for (;;) {
    const [best] = Array.from(kinds, (node) => new Bin(node))
      .filter((bin) => bin.fill(all).size > 0)
      .sort((a, b) => leastChoice(a) - leastChoice(b) || wastesGpus(a) - wastesGpus(b) || b.fullness - a.fullness);
    if (!best) return added;
    const repeats = Math.min(...Array.from(best.counts, ([items, count]) => Math.floor(items.unplaced / count)));
    for (const [items, count] of best.counts) items.unplaced -= repeats * count;
    added.set(groupOf(best.node), (added.get(groupOf(best.node)) ?? 0) + repeats);
  }
}

/** The last few workers would otherwise call for a small GPU node, because they fill it best. */
const wastesGpus = ({ node, room }: Bin): number => Number(room.gpu > 0 && room.gpu === usableRoom(node).gpu);

const leastChoice = ({ counts }: Bin): number => Math.min(...Array.from(counts.keys(), ({ choice }) => choice));
