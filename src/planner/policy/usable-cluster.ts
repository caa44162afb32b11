import { type Resources, sum } from "../../model/resources.js";
import type { Node } from "../../model/snapshot.js";
import { isOpen, usableRoom } from "./can-host.js";

/** What teams' shares are parts of: the room on nodes that take workers, and what we keep on cordoned ones. */
export function usableCluster(
  nodes: readonly Node[],
  workers: Iterable<{ readonly node: string; readonly shape: Resources }>,
): Resources {
  const cordoned = new Set(nodes.filter(({ eligible, draining }) => !eligible && !draining).map(({ id }) => id));
  const kept = [...workers].filter(({ node }) => cordoned.has(node)).map(({ shape }) => shape);
  return sum([...nodes.filter(isOpen).map(usableRoom), ...kept]);
}
