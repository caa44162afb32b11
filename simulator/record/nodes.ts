import type { PoolSetup, Setup } from "../../src/journal/history.js";
import type { Entry } from "../../src/journal/log.js";
import { atLeastZero, minus, plus, type Resources, sum, times } from "../../src/model/resources.js";
import type { Labels, Node } from "../../src/model/snapshot.js";
import { type JobInstance, nodeSetOf } from "./other-jobs.js";

/** A node for as long as it took workers without a break. */
export interface NodePeriod {
  readonly node: Node;
  readonly fromMs: number;
  readonly end?: { readonly atMs: number; readonly how: "removeNode" | "drainNode" } | undefined;
}

interface OpenPeriod extends NodePeriod {
  end?: NodePeriod["end"];
  foreignSum: Resources;
  samples: number;
}

/** Follows the nodes through the setups, keeping no more than their periods. */
export class NodeTimeline {
  readonly #all: OpenPeriod[] = [];
  readonly #open = new Map<string, OpenPeriod>();
  readonly #instances: readonly JobInstance[];

  /** These instances are replayed as events, so they are no part of a node's mean use by other jobs. */
  constructor(instances: readonly JobInstance[]) {
    this.#instances = instances;
  }

  add({ atMs, value }: Entry<Setup>): void {
    const running = this.#instances.filter(
      ({ placed, endedAtMs = Number.POSITIVE_INFINITY }) => placed && placed.atMs <= atMs && atMs < endedAtMs,
    );
    const nodes = value.nodes.map((node) => withoutInstances(node, running));
    const listed = new Map(nodes.map((node) => [node.id, node]));
    const takesWorkers = (node: Node | undefined): boolean => node?.eligible === true && !node.draining;
    for (const [id, period] of this.#open) {
      if (takesWorkers(listed.get(id))) continue;
      period.end = { atMs, how: listed.has(id) ? "drainNode" : "removeNode" };
      this.#open.delete(id);
    }
    for (const node of nodes.filter(takesWorkers)) {
      const period = this.#open.get(node.id);
      if (period) {
        period.foreignSum = plus(period.foreignSum, node.foreign);
        period.samples++;
      } else {
        const begun = { node, fromMs: atMs, foreignSum: node.foreign, samples: 1 };
        this.#open.set(node.id, begun);
        this.#all.push(begun);
      }
    }
  }

  /** Those that last past `sinceMs`, in order of joining. Other jobs hold their mean; only labels that matter remain. */
  periods(sinceMs: number, pools: readonly PoolSetup[]): NodePeriod[] {
    const asked = new Set(pools.flatMap(({ nodeLabels }) => Object.keys(nodeLabels)));
    const limited = [
      ...pools.map((pool) => ({ label: allowLabel(pool), allowedNodes: pool.allowedNodes })),
      ...jobLabels(this.#instances).values(),
    ];
    return this.#all
      .filter(({ end }) => end === undefined || end.atMs > sinceMs)
      .map(({ node, fromMs, end, foreignSum, samples }) => {
        const labels = Object.fromEntries([
          ...Object.entries(node.labels).filter(([key]) => asked.has(key)),
          ...limited.filter(({ allowedNodes }) => allowedNodes?.includes(node.id)).map(({ label }) => [label, "yes"]),
        ]);
        return { node: { ...node, labels, foreign: times(foreignSum, 1 / samples) }, fromMs, end };
      });
  }
}

function withoutInstances(node: Node, running: readonly JobInstance[]): Node {
  const shapes = running.filter(({ placed }) => placed?.node === node.id).map(({ job }) => job.shape);
  return { ...node, foreign: atLeastZero(minus(node.foreign, sum(shapes))) };
}

/** By `nodeSetOf`, the label that stands for the nodes which some of the jobs are limited to. */
export function jobLabels(instances: readonly JobInstance[]) {
  const labels = new Map<string | undefined, { label: string; allowedNodes: readonly string[] }>();
  for (const job of new Set(instances.map((instance) => instance.job))) {
    const { allowedNodes } = job;
    if (!allowedNodes || labels.has(nodeSetOf(job))) continue;
    labels.set(nodeSetOf(job), { label: `other-jobs-${labels.size + 1}`, allowedNodes });
  }
  return labels;
}

/** A scenario has no list of allowed nodes, so such a list becomes one more label. */
export function wantedLabels(pool: PoolSetup): Labels {
  return pool.allowedNodes ? { ...pool.nodeLabels, [allowLabel(pool)]: "yes" } : pool.nodeLabels;
}

function allowLabel({ name }: PoolSetup): string {
  return `runs-${name}`;
}
