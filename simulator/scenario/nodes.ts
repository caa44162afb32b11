import { unknownName } from "../../src/config/parsing/nearest.js";
import type { Located } from "../../src/config/parsing/yaml-file.js";
import { MAX_NODES, resourcesOf } from "../../src/config/pools/pool-fields.js";
import { InputError } from "../../src/model/problems.js";
import { plus } from "../../src/model/resources.js";
import { hasLabels } from "../../src/model/snapshot.js";
import type { ScalerSettings } from "../../src/scaler/settings.js";
import { DEFAULT_PRIORITY, type OtherJob, type Scenario, type ScenarioEvent, type ScenarioNode } from "./scenario.js";
import type { NodeGroup, OtherJobFields, ScenarioFields } from "./schema.js";

export type Cluster = Pick<Scenario, "nodes" | "events">;

/** One node for each row of `nodes`, also for a row whose count is 0. */
export function exampleNodes({ value, where }: Located<ScenarioFields>): ScenarioNode[] {
  return value.nodes.flatMap((group) => new NodeNamer().expand({ ...group, count: 1 }, () => where(["nodes"])));
}

/** Numbers nodes within their group's name, so that a second group of that name carries on from the first. */
class NodeNamer {
  private readonly counts = new Map<string, number>();
  private total = 0;

  expand(group: NodeGroup, where: () => string): ScenarioNode[] {
    const count = group.count ?? 1;
    const before = this.counts.get(group.name) ?? 0;
    this.counts.set(group.name, before + count);
    this.total += count;
    if (this.total > MAX_NODES) throw new InputError(`${where()}: makes more than the limit of ${MAX_NODES} nodes`);
    return Array.from({ length: count }, (_, index) => ({
      id: `${group.name}-${before + index + 1}`,
      group: group.name,
      capacity: resourcesOf(group),
      foreign: resourcesOf(group.foreign),
      labels: group.labels ?? {},
      eligible: true,
      draining: false,
      slowdown: group.slowdown ?? 1,
    }));
  }
}

/** The nodes at the start, and the events in time order. */
export function readCluster({ value, where }: Located<ScenarioFields>): Cluster {
  const namer = new NodeNamer();
  const nodes = value.nodes.flatMap((group, index) => namer.expand(group, () => where(["nodes", index])));
  const present = new Set(nodes.map(({ id }) => id));
  const rows = [...(value.events ?? []).entries()].sort(([, a], [, b]) => a.at - b.at);
  const events = rows.map(([index, { at: atMs, addNodes, removeNode, drainNode, crash, otherJob }]): ScenarioEvent => {
    const here = (): string => where(["events", index]);
    if ([addNodes, removeNode, drainNode, crash, otherJob].filter(Boolean).length !== 1) {
      throw new InputError(`${here()}: needs exactly one of addNodes, removeNode, drainNode, crash and otherJob`);
    }
    if (crash) return { atMs, type: "crash", pool: crash.pool, workers: crash.workers ?? 1 };
    if (otherJob) return { atMs, type: "other-job", job: otherJobOf(otherJob) };
    if (addNodes) {
      const added = namer.expand(addNodes, here);
      for (const { id } of added) present.add(id);
      return { atMs, type: "add-nodes", nodes: added };
    }
    const node = removeNode ?? drainNode ?? "";
    if (!present.has(node)) throw new InputError(`${here()}: at that time, ${unknownName("node", node, [...present])}`);
    if (removeNode) present.delete(node);
    return { atMs, type: removeNode ? "remove-node" : "drain-node", node };
  });
  return { nodes, events };
}

function otherJobOf(fields: OtherJobFields): OtherJob {
  const { name, count = 1, nodes: nodeLabels = {}, priority = DEFAULT_PRIORITY } = fields;
  return {
    ...{ name, count, nodeLabels, priority },
    shape: resourcesOf(fields),
    maxPerNode: fields.maxPerNode,
    isService: fields.type !== "batch",
    runsForMs: fields.runsFor,
    returnsAfterMs: fields.returnsAfter,
  };
}

/** `cluster.nodes` and `cluster.headroom` become part of the world, so that they bind the peers too. */
export function restricted(
  { nodes, events }: Cluster,
  { nodes: { names, labels }, headroom }: ScalerSettings,
): Cluster {
  const restrict = (all: readonly ScenarioNode[]): ScenarioNode[] =>
    all
      .filter((node) => hasLabels(node.labels, labels) && (names.length === 0 || names.includes(node.id)))
      .map((node) => ({ ...node, foreign: plus(node.foreign, headroom) }));
  return {
    nodes: restrict(nodes),
    events: events.map((event) => (event.type === "add-nodes" ? { ...event, nodes: restrict(event.nodes) } : event)),
  };
}
