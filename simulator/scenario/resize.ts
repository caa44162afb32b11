import { unknownName } from "../../src/config/parsing/nearest.js";
import { MAX_NODES } from "../../src/config/pools/pool-fields.js";
import { counted, formatResources } from "../../src/model/format.js";
import { InputError } from "../../src/model/problems.js";
import { usableRoom } from "../../src/planner/policy/can-host.js";
import { restricted } from "./nodes.js";
import type { ScenarioFile } from "./reader.js";
import type { ScenarioNode } from "./scenario.js";

export interface NodeGroup {
  readonly name: string;
  /** Its nodes at the start. */
  readonly members: readonly ScenarioNode[];
  /** What an added node is like. */
  readonly model: ScenarioNode;
}

export const groupNames = ({ examples }: ScenarioFile): string[] => [...new Set(examples.map(({ group }) => group))];

/** Without a name, the first group. */
export function nodeGroup(file: ScenarioFile, given: string | undefined): NodeGroup {
  const name = given ?? groupNames(file)[0] ?? "";
  const [members = [], examples = []] = [file.nodes, file.examples].map((all) =>
    all.filter(({ group }) => group === name),
  );
  const model = typicalNode(members) ?? examples.at(-1);
  if (!model) throw new InputError(unknownName("node group", name, groupNames(file)));
  return { name, members, model };
}

/** A node of the kind that gives the group most of its cores. A new node has no other jobs yet, so it is the emptiest. */
function typicalNode(members: readonly ScenarioNode[]): ScenarioNode | undefined {
  const kindOf = ({ capacity, labels, slowdown }: ScenarioNode): string => JSON.stringify([capacity, labels, slowdown]);
  const cores = new Map<string, number>();
  for (const node of members) cores.set(kindOf(node), (cores.get(kindOf(node)) ?? 0) + node.capacity.cpu);
  const ranked = members.map((node) => ({ node, cores: cores.get(kindOf(node)) ?? 0, room: usableRoom(node).cpu }));
  return ranked.sort((a, b) => a.cores - b.cores || a.room - b.room).at(-1)?.node;
}

/** `size` is `12`, `+2` or `-1`. */
export function parseGroupSize({ name, members }: NodeGroup, size: string): number {
  const count = Number(size) + (/^[+-]/.test(size) ? members.length : 0);
  if (/^[+-]?\d+$/.test(size) && count >= 0 && count <= MAX_NODES) return count;
  throw new InputError(
    `${name} has ${members.length} nodes; "${size}" must be a count such as 12, +2 or -1 that leaves 0 to ${MAX_NODES}`,
  );
}

/** Adds nodes to a group, or takes its last ones away. */
export function resized(file: ScenarioFile, { name, members, model }: NodeGroup, count: number): ScenarioFile {
  const dropped = new Set(members.slice(count));
  const addedBefore = members.filter(({ id }) => id.startsWith(`${name}+`)).length;
  const added = Array.from({ length: count - members.length }, (_, index) => ({
    ...model,
    id: `${name}+${addedBefore + index + 1}`,
  }));
  return { ...file, nodes: [...file.nodes.filter((node) => !dropped.has(node)), ...added] };
}

/** `adds 2 nodes of 16 cpu, 64 GB to std`, for each kind of node that `after` has more or fewer of. */
export function describeResize(before: ScenarioFile, after: ScenarioFile): string[] {
  const usable = new Set(restricted(after, after.settings.scaler).nodes.map(({ id }) => id));
  const describe = (nodes: readonly ScenarioNode[], others: readonly ScenarioNode[], isAdded: boolean): string[] => {
    const unchanged = new Set(others);
    const counts = new Map<string, number>();
    for (const node of nodes.filter((one) => !unchanged.has(one))) {
      const unused = isAdded && !usable.has(node.id) ? ", but cluster.nodes leaves them out" : "";
      const kind = `of ${formatResources(node.capacity)} ${isAdded ? "to" : "from"} group ${node.group}${unused}`;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
    }
    return Array.from(counts, ([kind, count]) => `${isAdded ? "adds" : "takes"} ${counted(count, "node")} ${kind}`);
  };
  return [...describe(after.nodes, before.nodes, true), ...describe(before.nodes, after.nodes, false)];
}
