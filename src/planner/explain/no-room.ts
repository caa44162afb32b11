import { counted, formatDuration, formatResources } from "../../model/format.js";
import { fits, plus } from "../../model/resources.js";
import { type Draft, type DraftNode, hasPlaceOn } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { accepts, isOpen } from "../policy/can-host.js";
import { turnAfterMs } from "../policy/may-stop.js";
import type { Verdict } from "./claims.js";
import { backlogOf, nameOf } from "./reasons.js";

/** Says why no node at all can host the pool's worker, if none can. */
export function whyNoNodeFits({ nodes }: Draft, pool: DraftPool): Verdict | undefined {
  if (nodes.some((node) => pool.mayUse(node))) return undefined;
  const { shape } = pool.spec;
  const verdict = (reason: string, remedy: string): Verdict => ({ limit: "no-node-fits", reason, remedy });
  if (!nodes.some(({ spec }) => isOpen(spec))) {
    return verdict("no node takes new workers", "Check the nodes' eligibility, and cluster.nodes.");
  }
  const usable = nodes.filter(({ spec }) => accepts(spec, pool.spec));
  if (usable.length === 0) {
    const labels = labelsOf(pool);
    const reason = `no eligible node matches its labels and constraints${labels && ` (${labels})`}`;
    return verdict(reason, "Check its `nodes`, and cluster.nodes.");
  }
  const large = usable.filter(({ spec }) => fits(shape, spec.capacity));
  if (large.length === 0) {
    const reason = `no ${nodeFor(pool)} is as large as its worker: ${formatResources(shape)}`;
    return verdict(reason, "Make the worker smaller, or add a larger node.");
  }
  if (large.every(({ spec }) => spec.maxWorkers === 0)) {
    return verdict(`other jobs leave no ${nodeFor(pool)} a place under its worker limit`, "Free a node, or add one.");
  }
  const reason = `other jobs and headroom leave no ${nodeFor(pool)} with ${formatResources(shape)}`;
  return verdict(reason, "Free a node, or lower cluster.headroom.");
}

/** Says that the pool has all the workers that `maxPerNode` allows, if it has. */
export function atMaxPerNode({ nodes }: Draft, pool: DraftPool): Verdict | undefined {
  const { maxPerNode } = pool.spec;
  if (maxPerNode === undefined || nodes.some((node) => pool.mayUse(node) && hasPlaceOn(node, pool))) return undefined;
  return {
    limit: "max",
    reason: `at its maxPerNode of ${maxPerNode} on every ${nodeFor(pool)} that can host it, draining workers included`,
    remedy: "Add nodes, or raise its maxPerNode. A template's distinct_hosts or static port holds that at 1.",
  };
}

/** Says who holds the room of a pool that has no worker. */
export function whyNoFirstWorker(draft: Draft, pool: DraftPool): Verdict {
  const { gate, policy } = draft.snapshot;
  // A pool that wants only warm workers has no right to a first worker, and so none to a turn.
  const { active } = pool.demand;
  const turn = active ? `; it may take a turn after ${formatDuration(turnAfterMs(policy))} without a worker` : "";
  const holders = active ? "other pools' only ones" : "those of other pools' min";
  const { shape } = pool.spec;
  const taken = draft.nodes.find(
    ({ spec, free }) => !fits(shape, free) && fits(shape, plus(free, spec.foreign)) && accepts(spec, pool.spec),
  );
  if (taken) {
    const held = `${formatResources(taken.spec.foreign)} on ${nameOf(taken)}`;
    return {
      limit: "share",
      reason: `other jobs and headroom hold ${held}, where it would otherwise fit${turn}`,
      remedy: "Move the other job, lower cluster.headroom, or add a node.",
    };
  }
  const cause =
    gate === "open"
      ? `the room that it could use is held by workers that cannot give way now, such as ${holders}${turn}`
      : "workers are switched only in the next full iteration";
  return {
    limit: "share",
    reason: `${noRoom(draft, pool)}, and ${cause}`,
    remedy: `Add a ${nodeFor(pool)}${active ? ", so that the first workers of all pools fit at once" : ""}.`,
  };
}

/** Whether another pool has workers on a node that this one could use. */
export function hasRivals({ nodes }: Draft, pool: DraftPool): boolean {
  return nodes.some((node) => pool.mayUse(node) && node.placements.some((other) => other.pool !== pool));
}

export function hasAllItsRoom(draft: Draft, pool: DraftPool): Verdict {
  return {
    limit: "share",
    reason: `it has all the room that it can use: ${noRoom(draft, pool)}`,
    remedy: `Add ${nodeFor(pool, "s")}, or make its workers smaller.`,
  };
}

export function hasItsShare(draft: Draft, pool: DraftPool): Verdict {
  return {
    limit: "share",
    reason: `${noRoom(draft, pool)}, and it has its share: ${backlogOf(pool)}`,
    remedy: `Add ${nodeFor(pool, "s")}, or take room from other pools with a maxWait, a min or a higher weight.`,
  };
}

/** `no node labelled disk=ssd has 2 cpu, 1 GB free`, and what closes the room that there is to it. */
function noRoom({ nodes }: Draft, pool: DraftPool): string {
  const { shape, maxPerNode } = pool.spec;
  const roomy = nodes.filter((node) => fits(shape, node.free) && accepts(node.spec, pool.spec));
  const lacks = `no ${nodeFor(pool)} has ${formatResources(shape)} free`;
  const exceptions: [string, (node: DraftNode) => boolean][] = [
    [`at its maxPerNode of ${maxPerNode}`, (node) => !hasPlaceOn(node, pool)],
    ["at the limit of workers on one node", ({ places }) => places <= 0],
    ["held by overdue tasks", ({ overdue }) => overdue.cpu + overdue.memoryMb > 0],
  ];
  for (const [exception, applies] of exceptions) {
    const count = roomy.filter(applies).length;
    if (count > 0) return `${lacks}, but for ${counted(count, "node")} ${exception}`;
  }
  return lacks;
}

/** `node`, or `node labelled disk=ssd that its constraints allow` */
function nodeFor(pool: DraftPool, plural = ""): string {
  const labels = labelsOf(pool);
  return `node${plural}${labels && ` labelled ${labels}`}${pool.spec.allowedNodes ? " that its constraints allow" : ""}`;
}

function labelsOf({ spec }: DraftPool): string {
  return Object.entries(spec.nodeLabels)
    .map(([key, value]) => `${key}=${value}`)
    .join(", ");
}
