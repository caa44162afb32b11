import { minus, NO_RESOURCES, plus, type Resources } from "../../model/resources.js";
import type { ClusterWorker } from "../../ports/cluster.js";
import type { Agent } from "./mesos.js";

/** How far Mesos may be behind Marathon. */
export const MAX_LAG_MS = 15_000;

interface Footprint {
  readonly node: string;
  readonly shape: Resources;
  readonly holdsRoom: boolean;
  readonly sinceMs: number;
}

/**
 * What other jobs hold on each agent: the room that Mesos gives as taken, less our workers'.
 *
 * Mesos may or may not count a worker that has just begun or ended, which leaves a range of possible answers.
 * Taking the one nearest to the previous answer keeps our own actions from looking like other jobs that come and go.
 */
export class ForeignLoad {
  readonly #footprints = new Map<string, Footprint>();
  #previous = new Map<string, Resources>();

  /** By host name. `agents` must have been read before `workers`. */
  update(agents: readonly Agent[], workers: readonly ClusterWorker[], nowMs: number): ReadonlyMap<string, Resources> {
    this.#track(workers, nowMs);
    const held = this.#byNode(({ holdsRoom }) => holdsRoom);
    const surely = this.#byNode(({ holdsRoom, sinceMs }) => holdsRoom && nowMs - sinceMs > MAX_LAG_MS);
    const possibly = this.#byNode(({ holdsRoom, sinceMs }) => holdsRoom || nowMs - sinceMs <= MAX_LAG_MS);
    const estimate = ({ hostname, total, unreserved, free }: Agent): Resources => {
      const less = (ours: Map<string, Resources>): Resources =>
        minus(minus(total, free), ours.get(hostname) ?? NO_RESOURCES);
      const guess = this.#previous.get(hostname) ?? less(held);
      return clamp(clamp(guess, less(possibly), less(surely)), minus(total, unreserved), total);
    };
    this.#previous = new Map(agents.map((agent) => [agent.hostname, estimate(agent)]));
    return this.#previous;
  }

  #track(workers: readonly ClusterWorker[], nowMs: number): void {
    const placed = new Map(workers.filter(({ phase }) => phase !== "waiting").map((worker) => [worker.id, worker]));
    for (const [id, { node, shape, phase }] of placed) {
      const holdsRoom = phase === "starting" || phase === "running" || phase === "stopping";
      if (this.#footprints.get(id)?.holdsRoom !== holdsRoom)
        this.#footprints.set(id, { node, shape, holdsRoom, sinceMs: nowMs });
    }
    for (const [id, footprint] of this.#footprints) {
      if (placed.has(id)) continue;
      if (footprint.holdsRoom) this.#footprints.set(id, { ...footprint, holdsRoom: false, sinceMs: nowMs });
      else if (nowMs - footprint.sinceMs > MAX_LAG_MS) this.#footprints.delete(id);
    }
  }

  #byNode(counts: (footprint: Footprint) => boolean): Map<string, Resources> {
    const totals = new Map<string, Resources>();
    for (const footprint of this.#footprints.values()) {
      if (counts(footprint))
        totals.set(footprint.node, plus(totals.get(footprint.node) ?? NO_RESOURCES, footprint.shape));
    }
    return totals;
  }
}

/** Rounds to Mesos's three decimals. */
function clamp(value: Resources, low: Resources, high: Resources): Resources {
  const part = (key: keyof Resources): number =>
    Math.round(1000 * Math.min(Math.max(value[key], low[key]), high[key])) / 1000;
  return { cpu: part("cpu"), memoryMb: part("memoryMb"), gpu: part("gpu") };
}
