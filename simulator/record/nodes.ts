import type { PoolSetup, Setup } from "../../src/journal/history.js";
import type { Entry } from "../../src/journal/log.js";
import { plus, type Resources, times } from "../../src/model/resources.js";
import type { Labels, Node } from "../../src/model/snapshot.js";

/** A node for as long as it took workers without a break. */
export interface Stay {
  readonly node: Node;
  readonly fromMs: number;
  readonly end?: { readonly atMs: number; readonly how: "removeNode" | "drainNode" } | undefined;
}

interface OpenStay extends Stay {
  end?: Stay["end"];
  foreignSum: Resources;
  sightings: number;
}

/** Follows the nodes through the setups, keeping no more than their stays. */
export class NodeTimeline {
  readonly #all: OpenStay[] = [];
  readonly #open = new Map<string, OpenStay>();

  add({ atMs, value: { nodes } }: Entry<Setup>): void {
    const listed = new Map(nodes.map((node) => [node.id, node]));
    const takesWorkers = (node: Node | undefined): boolean => node?.eligible === true && !node.draining;
    for (const [id, stay] of this.#open) {
      if (takesWorkers(listed.get(id))) continue;
      stay.end = { atMs, how: listed.has(id) ? "drainNode" : "removeNode" };
      this.#open.delete(id);
    }
    for (const node of nodes.filter(takesWorkers)) {
      const stay = this.#open.get(node.id);
      if (stay) {
        stay.foreignSum = plus(stay.foreignSum, node.foreign);
        stay.sightings++;
      } else {
        const begun = { node, fromMs: atMs, foreignSum: node.foreign, sightings: 1 };
        this.#open.set(node.id, begun);
        this.#all.push(begun);
      }
    }
  }

  /** Those that last past `sinceMs`, in order of joining. Other jobs hold their mean; only labels that matter remain. */
  stays(sinceMs: number, pools: readonly PoolSetup[]): Stay[] {
    const asked = new Set(pools.flatMap(({ nodeLabels }) => Object.keys(nodeLabels)));
    return this.#all
      .filter(({ end }) => end === undefined || end.atMs > sinceMs)
      .map(({ node, fromMs, end, foreignSum, sightings }) => {
        const labels = Object.fromEntries([
          ...Object.entries(node.labels).filter(([key]) => asked.has(key)),
          ...pools.filter((pool) => pool.allowedNodes?.includes(node.id)).map((pool) => [permit(pool), "yes"]),
        ]);
        return { node: { ...node, labels, foreign: times(foreignSum, 1 / sightings) }, fromMs, end };
      });
  }
}

/** A scenario has no list of allowed nodes, so such a list becomes one more label. */
export function wantedLabels(pool: PoolSetup): Labels {
  return pool.allowedNodes ? { ...pool.nodeLabels, [permit(pool)]: "yes" } : pool.nodeLabels;
}

function permit({ name }: PoolSetup): string {
  return `runs-${name}`;
}
