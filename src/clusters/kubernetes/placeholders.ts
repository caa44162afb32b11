import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import type { Labels } from "../../model/snapshot.js";
import type { UnmetDemand } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { KubeApi } from "./api/api.js";
import type { KubeObject } from "./api/objects.js";
import { ANNOTATIONS, LABELS, MARK_FORMAT, type Owner } from "./marks.js";
import type { PodWriter } from "./pod-writer.js";
import type { Admitted, KnownPool } from "./pools/catalog.js";
import type { PodSummary } from "./state/pods.js";
import { requirementsOf } from "./state/resources.js";

const WRITES_AT_ONCE = 8;
/** A placeholder that was placed has found room that workers take next, or that they may not use, such as headroom. */
const PAUSE_AFTER_PLACEMENT_MS = 30_000;
/** How long a placeholder that was just created counts without being listed. */
const LAG_MS = 10_000;

/** Passes the `restricted` level of Pod Security. */
const HARMLESS = {
  runAsNonRoot: true,
  runAsUser: 65535,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

export interface PlaceholderSettings {
  readonly max: number;
  readonly image: string;
  readonly priorityClass?: string | undefined;
}

export interface PlaceholderScene {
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

  async update(unmet: readonly UnmetDemand[], { listed, pools, nodeLabels }: PlaceholderScene): Promise<void> {
    const nowMs = performance.now();
    this.#unlisted = this.#unlisted.filter(({ uid, untilMs }) => nowMs < untilMs && !listed.some((p) => p.uid === uid));
    const missing = shareOut(unmet, this.#settings.max);
    const surplus: Placeholder[] = [];
    for (const pod of [...listed, ...this.#unlisted]) {
      const pool = pod.placeholderOf ?? "";
      if (pod.node) this.#pausedUntilMs.set(pool, nowMs + PAUSE_AFTER_PLACEMENT_MS);
      if (pod.node || !missing.get(pool)) surplus.push(pod);
      else missing.set(pool, (missing.get(pool) ?? 0) - 1);
    }
    const limit = pLimit(WRITES_AT_ONCE);
    // Its process does nothing, so its room need not wait for it.
    await limit.map(surplus, (pod) => this.#writer.delete(pod, 0));
    for (const [pool, known] of pools) {
      const admitted = known.problem === undefined ? known.admitted : undefined;
      if (!admitted || nowMs < (this.#pausedUntilMs.get(pool.name) ?? 0)) continue;
      const create = () => this.#create(pool.name, admitted, { ...nodeLabels, ...pool.nodeLabels });
      await limit.map(Array.from({ length: missing.get(pool.name) ?? 0 }), create);
    }
  }

  async #create(pool: string, { shape, placement }: Admitted, nodeLabels: Labels): Promise<void> {
    const { image, priorityClass } = this.#settings;
    const body = {
      metadata: {
        name: this.#owner.nameOf(`placeholder-${randomUUID().slice(0, 8)}`),
        labels: { ...this.#owner.labels, [LABELS.placeholder]: "true" },
        annotations: { [ANNOTATIONS.format]: MARK_FORMAT, [ANNOTATIONS.pool]: pool },
        ownerReferences: [await this.#writer.controller()],
      },
      spec: {
        ...placement,
        nodeSelector: { ...placement.nodeSelector, ...nodeLabels },
        containers: [{ name: "placeholder", image, resources: requirementsOf(shape), securityContext: HARMLESS }],
        priorityClassName: priorityClass,
        terminationGracePeriodSeconds: 0,
        automountServiceAccountToken: false,
      },
    };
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
