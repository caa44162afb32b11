import { isLive } from "../api/allocations.js";
import type { Constraint } from "../api/job.js";
import type { Allocation } from "../api/replies.js";
import { constraintsOf, type JobGroup } from "./template.js";

// What keeps a group's allocations off one node, although it has the room.

const NAMES_ONE_NODE = /^\$\{(node|attr)\.unique\./;

function staticPortsOf({ group }: JobGroup): number[] {
  const networks = [group, ...group.Tasks.map(({ Resources }) => Resources)].flatMap(({ Networks }) => Networks ?? []);
  return networks.flatMap(({ ReservedPorts }) => ReservedPorts ?? []).map(({ Value }) => Value);
}

/** `undefined` for a constraint that does not limit a single node. */
export function perNodeLimitOf({ Operand, LTarget, RTarget }: Constraint): number | undefined {
  if (Operand === "distinct_hosts") return /^(false|f|0)$/i.test(RTarget) ? Number.POSITIVE_INFINITY : 1;
  return Operand === "distinct_property" && NAMES_ONE_NODE.test(LTarget) ? Number(RTarget) || 1 : undefined;
}

export function maxPerNodeOf(source: JobGroup): number | undefined {
  const limits = constraintsOf(source).flatMap((constraint) => perNodeLimitOf(constraint) ?? []);
  const limit = staticPortsOf(source).length > 0 ? 1 : Math.min(...limits);
  return Number.isFinite(limit) ? limit : undefined;
}

/** The nodes on which one of `allocations` holds a static port of the group. */
export function nodesWithPortTaken(source: JobGroup, allocations: readonly Allocation[]): Set<string> {
  const ports = staticPortsOf(source);
  const holdsPort = (allocation: Allocation): boolean | undefined =>
    isLive(allocation) && allocation.AllocatedResources?.Shared?.Ports?.some(({ Value }) => ports.includes(Value));
  return new Set(ports.length > 0 ? allocations.filter(holdsPort).map(({ NodeID }) => NodeID) : []);
}
