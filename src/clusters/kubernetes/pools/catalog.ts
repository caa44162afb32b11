import pLimit from "p-limit";
import { InputError } from "../../../model/problems.js";
import { NO_RESOURCES, type Resources } from "../../../model/resources.js";
import type { PoolSpec } from "../../../ports/pool-spec.js";
import { refuseIfAutoscaled } from "../adoption/autoscalers.js";
import type { KubeApi } from "../api/api.js";
import type { Pod } from "../api/objects.js";
import { isFullQuota, isRefusal, podRefusalOf, refusalOf } from "../api/refusals.js";
import { type Placement, placementOf } from "../state/placement.js";
import { effectiveRequests } from "../state/resources.js";
import { type Blueprint, readBlueprint } from "./blueprint.js";
import { type PodContext, workerPod } from "./worker-pod.js";

const READS_AT_ONCE = 8;
/** Admission rules change without our seeing it. A pod that they refused is tried at every read. */
const DRY_RUN_AFTER_MS = 60_000;

/** A worker's pod once admission has added defaults, overhead and sidecars. */
export interface Admitted {
  readonly shape: Resources;
  readonly placement: Placement;
  readonly priority: number;
}

export interface RunnablePool {
  readonly problem?: undefined;
  readonly blueprint: Blueprint;
  /** Unset while a full quota has refused every dry run. */
  readonly admitted: Admitted | undefined;
  /** Why no further pod is admitted now. */
  readonly fullQuota?: string | undefined;
}

export type KnownPool = RunnablePool | { readonly problem: string };

interface Entry {
  readonly known: KnownPool;
  readonly revision?: string;
  /** Until when its dry run holds. */
  freshUntilMs: number;
}

/** What each pool's pods are made of, and what the API server says to a dry run of one. */
export class PoolCatalog {
  readonly #api: KubeApi;
  #entries = new Map<string, Entry>();

  constructor(api: KubeApi) {
    this.#api = api;
  }

  async read(pools: readonly PoolSpec[], context: PodContext): Promise<Map<PoolSpec, KnownPool>> {
    const entries = await pLimit(READS_AT_ONCE).map(pools, async (pool) => {
      const entry = await this.#examine(pool, context).catch((error) => {
        // An outage fails the whole read. A template that is hidden or makes no sense excludes only its pool.
        if (!(error instanceof InputError || isRefusal(error))) throw error;
        return { known: { problem: refusalOf(error) }, freshUntilMs: 0 };
      });
      return [pool, entry] as const;
    });
    this.#entries = new Map(entries.map(([{ name }, entry]) => [name, entry]));
    return new Map(entries.map(([pool, { known }]) => [pool, known]));
  }

  /** As the last `read` saw it, so that a worker gets the shape that it was planned with. */
  async blueprint(pool: PoolSpec): Promise<Blueprint> {
    const { known, revision } = this.#entries.get(pool.name) ?? {};
    const isCurrent = known && known.problem === undefined && revision === revisionOf(pool, known.blueprint);
    return isCurrent ? known.blueprint : readBlueprint(this.#api, pool);
  }

  /** A real pod was refused, so the next `read` asks why. */
  markStale(pool: string): void {
    const entry = this.#entries.get(pool);
    if (entry) entry.freshUntilMs = 0;
  }

  async #examine(pool: PoolSpec, context: PodContext): Promise<Entry> {
    const blueprint = await readBlueprint(this.#api, pool);
    const revision = revisionOf(pool, blueprint);
    const last = [this.#entries.get(pool.name)].find((entry) => entry?.revision === revision);
    if (last && performance.now() < last.freshUntilMs) return last;
    if (pool.template?.adoptedCount !== undefined) await refuseIfAutoscaled(this.#api, pool.template.job);
    try {
      const admitted = await this.#dryRun(pool, blueprint, context);
      return { known: { blueprint, admitted }, revision, freshUntilMs: performance.now() + DRY_RUN_AFTER_MS };
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const refusal = `Kubernetes refuses its pods: ${podRefusalOf(error)}`;
      if (!isFullQuota(error)) throw new InputError(refusal);
      const admitted = last && last.known.problem === undefined ? last.known.admitted : undefined;
      return { known: { blueprint, admitted, fullQuota: refusal }, revision, freshUntilMs: 0 };
    }
  }

  async #dryRun(pool: PoolSpec, blueprint: Blueprint, context: PodContext): Promise<Admitted> {
    const launch = { id: "dry-run", pool, node: "none", shape: NO_RESOURCES, revision: "", env: pool.env };
    const body = workerPod(blueprint, launch, context);
    const pod = await this.#api.send<Pod>("POST", this.#api.path("pods"), { query: { dryRun: "All" }, body });
    const shape = effectiveRequests(pod);
    if (shape.cpu === 0 || shape.memoryMb === 0) {
      throw new InputError("its template must request cpu and memory, or nothing says how many workers fit");
    }
    const placement = placementOf({ ...pod.spec, affinity: blueprint.spec.affinity });
    return { shape, placement, priority: pod.spec.priority ?? 0 };
  }
}

const revisionOf = (pool: PoolSpec, { revision }: Blueprint): string =>
  `${pool.launchRevision} ${pool.template?.adoptedCount} ${revision}`;
