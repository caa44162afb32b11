import { parsePairs, RESOURCE_KEYS, resourcesIn } from "../../config/settings/nodes.js";
import { InputError } from "../../model/problems.js";
import type { Resources } from "../../model/resources.js";
import type { Labels } from "../../model/snapshot.js";

export interface LocalNode {
  readonly id: string;
  /** Nominal: it limits what is placed, not what a process uses. */
  readonly capacity: Resources;
  readonly labels?: Labels | undefined;
}

function parseLocalNode(text: string): LocalNode {
  const [, id, rest = ""] = /^([\w.-]+):?\s(.*)$/s.exec(text) ?? [];
  const pairs = parsePairs(rest);
  const capacity = resourcesIn(pairs);
  if (id === undefined || capacity.cpu === 0 || capacity.memoryMb === 0) {
    throw new InputError(`"${text}" is not a node such as "n1 cpu=4 memory=8GB"`);
  }
  return { id, capacity, labels: Object.fromEntries([...pairs].filter(([key]) => !RESOURCE_KEYS.includes(key))) };
}

/** `n1 cpu=4 memory=8GB; n2 cpu=4 memory=16GB gpu=1 disk=ssd` */
export function parseLocalNodes(text: string): LocalNode[] {
  const entries = text.split(";").map((entry) => entry.trim());
  const nodes = entries.filter(Boolean).map(parseLocalNode);
  if (new Set(nodes.map(({ id }) => id)).size < nodes.length) throw new InputError("two nodes have the same name");
  return nodes;
}
