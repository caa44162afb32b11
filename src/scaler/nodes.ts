import { NO_RESOURCES, plus } from "../model/resources.js";
import { hasLabels, type Node } from "../model/snapshot.js";
import type { Ledger } from "./ledger.js";
import type { ScalerSettings } from "./settings.js";

function isSelected(node: Node, { nodes: { names, labels } }: ScalerSettings): boolean {
  const named = names.length === 0 || names.includes(node.id) || names.includes(node.name ?? node.id);
  return named && hasLabels(node.labels, labels);
}

/** Applies `cluster.nodes` and `cluster.headroom`. */
export function selectNodes(listed: readonly Node[], settings: ScalerSettings): readonly Node[] {
  const { cpu, memoryMb, gpu } = settings.headroom;
  const selected = listed.filter((node) => isSelected(node, settings));
  if (cpu + memoryMb + gpu === 0) return selected;
  return selected.map((node) => ({ ...node, foreign: plus(node.foreign, settings.headroom) }));
}

/** Adds the nodes that hold workers of ours and are not selected, which drain, or not listed, which take no more. */
export function withNodesOfWorkers(
  selected: readonly Node[],
  listed: readonly Node[],
  ledger: Ledger,
): readonly Node[] {
  const known = new Set(selected.map(({ id }) => id));
  const nodes = [...selected];
  for (const { node: id } of ledger.all()) {
    if (known.has(id)) continue;
    known.add(id);
    const node = listed.find((other) => other.id === id);
    const absent = { id, capacity: NO_RESOURCES, foreign: NO_RESOURCES, labels: {}, draining: false };
    nodes.push({ ...(node ? { ...node, draining: true } : absent), eligible: false });
  }
  return nodes;
}
