import { isDeepStrictEqual } from "node:util";
import { NO_RESOURCES, plus } from "../model/resources.js";
import { hasLabels, type Node } from "../model/snapshot.js";
import { canHost, type NodeNeeds } from "../planner/policy/can-host.js";
import type { ScalerSettings } from "./settings.js";
import type { TrackedPool } from "./state/tracked-pool.js";
import type { WorkerTracker } from "./state/worker-tracker.js";

/** The nodes that we may use or have workers on, with `cluster.headroom` taken off. */
export class Nodes {
  /** The same array for as long as nothing that it was made from has changed. */
  list: readonly Node[] = [];
  draining: ReadonlySet<string> = new Set();
  #names: ReadonlyMap<string, string | undefined> = new Map();
  #madeFrom: { listed: readonly Node[]; settings: ScalerSettings; changes: number } | undefined;

  follow(listed: readonly Node[], settings: ScalerSettings, workers: WorkerTracker): void {
    const last = this.#madeFrom;
    if (last?.settings === settings && last.changes === workers.changes && isDeepStrictEqual(last.listed, listed))
      return;
    this.#madeFrom = { listed, settings, changes: workers.changes };
    const selected = select(listed, settings);
    // A node that has just gone is still spoken of, as its workers end.
    this.#names = new Map([...this.list, ...listed].map(({ id, name }) => [id, name]));
    this.list = [...selected, ...othersWithWorkers(selected, listed, workers, this.#names)];
    this.draining = new Set(this.list.filter((node) => node.draining).map(({ id }) => id));
  }

  /** What operators call the node. */
  nameOf(id: string): string {
    return this.#names.get(id) ?? id;
  }
}

function select(listed: readonly Node[], { nodes: { names, labels }, headroom }: ScalerSettings): Node[] {
  const isNamed = ({ id, name = id }: Node): boolean =>
    names.length === 0 || names.includes(id) || names.includes(name);
  const selected = listed.filter((node) => isNamed(node) && hasLabels(node.labels, labels));
  if (headroom.cpu + headroom.memoryMb + headroom.gpu === 0) return selected;
  return selected.map((node) => ({
    ...node,
    foreign: plus(node.foreign, headroom),
    overhead: plus(node.overhead ?? NO_RESOURCES, headroom),
  }));
}

/** A node that is no longer selected drains. One that is not listed takes no more workers, and stops nobody. */
function othersWithWorkers(
  selected: readonly Node[],
  listed: readonly Node[],
  workers: WorkerTracker,
  names: ReadonlyMap<string, string | undefined>,
): Node[] {
  const known = new Set(selected.map(({ id }) => id));
  const others: Node[] = [];
  for (const { node: id } of workers.all()) {
    if (known.has(id)) continue;
    known.add(id);
    const node = listed.find((other) => other.id === id);
    const absent = {
      id,
      name: names.get(id),
      capacity: NO_RESOURCES,
      foreign: NO_RESOURCES,
      labels: {},
      draining: false,
    };
    others.push({ ...(node ? { ...node, draining: true } : absent), eligible: false });
  }
  return others;
}

function needsOf({ shape = NO_RESOURCES, allowedNodes, sizing }: TrackedPool): NodeNeeds {
  return { shape, allowedNodes, nodeLabels: sizing.nodeLabels };
}

export function canBePlaced(pool: TrackedPool, nodes: readonly Node[]): boolean {
  const needs = needsOf(pool);
  return nodes.some((node) => canHost(node, needs));
}

/** Leaves out the nodes that failed to run one of the pool's workers, unless it has no others. */
export function allowedNodes(pool: TrackedPool, nodes: readonly Node[]): readonly string[] | undefined {
  if (pool.avoidedNodes.size === 0) return pool.allowedNodes;
  const needs = needsOf(pool);
  const others = nodes.filter((node) => !pool.avoidedNodes.has(node.id) && canHost(node, needs));
  return others.length > 0 ? others.map(({ id }) => id) : pool.allowedNodes;
}
