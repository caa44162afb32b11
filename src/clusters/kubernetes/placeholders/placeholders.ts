import pLimit from "p-limit";
import type { Resources } from "../../../model/resources.js";
import type { Labels } from "../../../model/snapshot.js";
import type { UnmetDemand } from "../../../ports/cluster.js";
import type { PoolSpec } from "../../../ports/pool-spec.js";
import type { KubeApi } from "../api/api.js";
import type { KubeObject } from "../api/objects.js";
import { isRefusal, podRefusalOf } from "../api/refusals.js";
import type { Owner } from "../marks.js";
import type { PodWriter } from "../pod-writer.js";
import type { KnownPool } from "../pools/catalog.js";
import type { PodSummary } from "../state/pods.js";
import { type PlaceholderSettings, placeholderPod } from "./pod.js";

const WRITES_AT_ONCE = 8;
/** A placeholder that was placed has found room that workers take next, or a node that they may not use. */
const PAUSE_AFTER_PLACEMENT_MS = 30_000;
/** How long a placeholder that was just created counts without being listed. */
const LAG_MS = 10_000;

/** What the last read of the cluster found. */
export interface LastRead {
  readonly listed: readonly PodSummary[];
  readonly pools: ReadonlyMap<PoolSpec, KnownPool>;
  /** Those of `cluster.nodes`. */
  readonly nodeLabels: Labels;
}

type Placeholder = Pick<PodSummary, "name" | "uid" | "node" | "placeholderOf">;

/**
 * Pending pods that stand for workers without room. A worker's own pod is pinned to a node that exists, so it never
 * prompts a node autoscaler. A placeholder does, and is deleted as soon as it is placed, which leaves its room to workers.
 */
export class Placeholders {
  readonly #api: KubeApi;
  readonly #owner: Owner;
  readonly #writer: PodWriter;
  readonly #settings: PlaceholderSettings;
  readonly #pausedUntilMs = new Map<string, number>();
  #unlisted: (Placeholder & { readonly untilMs: number })[] = [];

  constructor(api: KubeApi, owner: Owner, writer: PodWriter, settings: PlaceholderSettings) {
    this.#api = api;
    this.#owner = owner;
    this.#writer = writer;
    this.#settings = settings;
  }

  /** Rejects if a pool's placeholders are refused, but only after the other pools have theirs. */
  async update(unmet: readonly UnmetDemand[], { listed, pools, nodeLabels }: LastRead, headroom?: Resources) {
    const missing = await this.#deleteSurplus(shareOut(unmet, this.#settings.max), listed);
    const refusals: string[] = [];
    for (const [pool, known] of pools) {
      const count = missing.get(pool.name) ?? 0;
      if (count === 0 || performance.now() < (this.#pausedUntilMs.get(pool.name) ?? 0)) continue;
      const controller = await this.#writer.controller();
      const context = { owner: this.#owner, settings: this.#settings, nodeLabels, headroom, controller };
      const pods = Array.from({ length: count }, () => placeholderPod(pool, known, context) ?? []).flat();
      try {
        // One alone first, so that a refusal costs one request an iteration.
        for (const some of [pods.slice(0, 1), pods.slice(1)]) {
          await pLimit(WRITES_AT_ONCE).map(some, (pod) => this.#create(pool.name, pod));
        }
      } catch (error) {
        if (!isRefusal(error)) throw error;
        refusals.push(`Kubernetes refuses the placeholders of ${pool.name}: ${podRefusalOf(error)}`);
      }
    }
    if (refusals.length > 0) throw new Error(refusals.join("; "));
  }

  /** Gives how many each pool still lacks of those that it is to have. */
  async #deleteSurplus(wanted: ReadonlyMap<string, number>, listed: readonly PodSummary[]) {
    const nowMs = performance.now();
    this.#unlisted = this.#unlisted.filter(({ uid, untilMs }) => nowMs < untilMs && !listed.some((p) => p.uid === uid));
    const missing = new Map(wanted);
    const surplus: Placeholder[] = [];
    for (const pod of [...listed, ...this.#unlisted]) {
      const pool = pod.placeholderOf ?? "";
      if (pod.node) this.#pausedUntilMs.set(pool, nowMs + PAUSE_AFTER_PLACEMENT_MS);
      if (pod.node || !missing.get(pool)) surplus.push(pod);
      else missing.set(pool, (missing.get(pool) ?? 0) - 1);
    }
    // Its process does nothing, so its room need not wait for it.
    await pLimit(WRITES_AT_ONCE).map(surplus, (pod) => this.#writer.delete(pod, 0));
    this.#unlisted = this.#unlisted.filter((pod) => !surplus.includes(pod));
    return missing;
  }

  async #create(pool: string, body: object): Promise<void> {
    const { name, uid } = (await this.#api.send<KubeObject>("POST", this.#api.path("pods"), { body })).metadata;
    this.#unlisted.push({ name, uid, node: undefined, placeholderOf: pool, untilMs: performance.now() + LAG_MS });
  }
}

/** Equal parts of `max`, and what a pool does not need goes to the others. */
function shareOut(unmet: readonly UnmetDemand[], max: number): Map<string, number> {
  const shares = new Map<string, number>();
  let left = max;
  for (const { pool, workers } of unmet.toSorted((a, b) => a.workers - b.workers)) {
    const share = Math.min(workers, Math.ceil(left / (unmet.length - shares.size)));
    shares.set(pool, share);
    left -= share;
  }
  return shares;
}
