import pLimit from "p-limit";
import { formatDuration } from "../../../model/format.js";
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
import { type PlaceholderPod, type PlaceholderSettings, placeholderPods } from "./pod.js";

const WRITES_AT_ONCE = 8;
/** A placeholder that was placed has found room that workers take next, or a node that they may not use. */
const PAUSE_AFTER_PLACEMENT_MS = 30_000;
/** A quota that is nearly used up has little need of further nodes. */
const PAUSE_AFTER_FULL_QUOTA_MS = 5 * 60_000;
/** How long a placeholder that was just created counts without being listed. */
const LAG_MS = 10_000;

/** What the last read of the cluster found. */
export interface LastRead {
  readonly listed: readonly PodSummary[];
  readonly pools: ReadonlyMap<PoolSpec, KnownPool>;
  /** Those of `cluster.nodes`. */
  readonly nodeLabels: Labels;
}

interface Placeholder extends Pick<PodSummary, "name" | "uid" | "node" | "placeholderOf"> {
  /** Set until a read lists it. */
  readonly createdAtMs?: number;
}

const isOverQuota = (known: KnownPool): boolean => known.problem === undefined && known.fullQuota !== undefined;

/**
 * Pending pods that stand for workers without room. A worker's own pod is pinned to a node that exists, so it never
 * prompts a node autoscaler. A placeholder does, and is deleted as soon as it is placed, which leaves its room to workers.
 * Placeholders also count against the namespace's quota, and are deleted when a worker needs that.
 */
export class Placeholders {
  readonly #api: KubeApi;
  readonly #owner: Owner;
  readonly #writer: PodWriter;
  readonly #settings: PlaceholderSettings;
  readonly #pausedUntilMs = new Map<string, number>();
  #read: LastRead = { listed: [], pools: new Map(), nodeLabels: {} };
  #pods: readonly Placeholder[] = [];
  /** The pools that the quota refused when there last was no placeholder. */
  #refusedAnyway: ReadonlySet<string> = new Set();
  #leavesQuotaUntilMs = 0;

  constructor(api: KubeApi, owner: Owner, writer: PodWriter, settings: PlaceholderSettings) {
    this.#api = api;
    this.#owner = owner;
    this.#writer = writer;
    this.#settings = settings;
  }

  see(read: LastRead): void {
    const listed = new Set(read.listed.map(({ uid }) => uid));
    const lags = ({ uid, createdAtMs }: Placeholder): boolean =>
      createdAtMs !== undefined && performance.now() - createdAtMs < LAG_MS && !listed.has(uid);
    this.#read = read;
    this.#pods = [...read.listed, ...this.#pods.filter(lags)];
    if (this.#pods.length > 0) return;
    this.#refusedAnyway = new Set([...read.pools].filter(([, known]) => isOverQuota(known)).map(([{ name }]) => name));
  }

  /** Whether a full quota may refuse the pool's workers only because of placeholders. */
  areInTheWayOf(pool: PoolSpec): boolean {
    return this.#pods.length > 0 && !this.#refusedAnyway.has(pool.name);
  }

  async leaveQuota(): Promise<void> {
    this.#leavesQuotaUntilMs = performance.now() + PAUSE_AFTER_FULL_QUOTA_MS;
    await this.#delete(this.#pods);
  }

  /** Rejects if a pool's placeholders are refused, but only after the other pools have theirs. */
  async update(unmet: readonly UnmetDemand[], headroom?: Resources): Promise<void> {
    // Only a dry run that passes tells a pool's size, without which it asks for no worker.
    const lacksSize = (known: KnownPool): boolean => known.problem === undefined && !known.admitted;
    if ([...this.#read.pools].some(([pool, known]) => lacksSize(known) && this.areInTheWayOf(pool))) {
      await this.leaveQuota();
    }
    const shares = shareOut(unmet, this.#settings.max);
    const context = { owner: this.#owner, settings: this.#settings, nodeLabels: this.#read.nodeLabels, headroom };
    const wanted = new Map<string, PlaceholderPod[]>();
    for (const [pool, known] of this.#read.pools) {
      const count = shares.get(pool.name);
      if (count) wanted.set(pool.name, placeholderPods(pool, known, count, context));
    }
    await this.#deleteSurplus([...wanted.values()].flat());
    if (wanted.size > 0 && performance.now() < this.#leavesQuotaUntilMs) {
      const pause = formatDuration(PAUSE_AFTER_FULL_QUOTA_MS);
      throw new Error(`workers needed the quota that placeholders held, so there are none for ${pause}`);
    }
    const refusals: string[] = [];
    for (const [pool, pods] of wanted) {
      await this.#createMissing(pool, pods).catch((error) => {
        if (!isRefusal(error)) throw error;
        refusals.push(`Kubernetes refuses the placeholders of ${pool}: ${podRefusalOf(error)}`);
      });
    }
    if (refusals.length > 0) throw new Error(refusals.join("; "));
  }

  async #deleteSurplus(wanted: readonly PlaceholderPod[]): Promise<void> {
    for (const { node, placeholderOf = "" } of this.#pods) {
      if (node) this.#pausedUntilMs.set(placeholderOf, performance.now() + PAUSE_AFTER_PLACEMENT_MS);
    }
    const names = new Set(wanted.map(({ metadata }) => metadata.name));
    await this.#delete(this.#pods.filter(({ node, name }) => node || !names.has(name)));
  }

  async #delete(pods: readonly Placeholder[]): Promise<void> {
    this.#pods = this.#pods.filter((pod) => !pods.includes(pod));
    // Its process does nothing, so its room need not wait for it.
    await pLimit(WRITES_AT_ONCE).map(pods, (pod) => this.#writer.delete(pod, 0));
  }

  async #createMissing(pool: string, wanted: readonly PlaceholderPod[]): Promise<void> {
    const names = new Set(this.#pods.map(({ name }) => name));
    const [first, ...others] = wanted.filter(({ metadata }) => !names.has(metadata.name));
    if (!first || performance.now() < (this.#pausedUntilMs.get(pool) ?? 0)) return;
    const ownerReferences = [await this.#writer.controller()];
    const create = async ({ metadata, spec }: PlaceholderPod): Promise<void> => {
      const body = { metadata: { ...metadata, ownerReferences }, spec };
      const created = await this.#api.send<KubeObject>("POST", this.#api.path("pods"), { body, accept: [409] });
      // A conflict is one whose reply was lost. A later read lists it.
      const { name, uid } = created.metadata;
      if (uid) this.#pods = [...this.#pods, { name, uid, node: undefined, createdAtMs: performance.now() }];
    };
    // One alone first, so that a refusal costs one request an iteration.
    await create(first);
    await pLimit(WRITES_AT_ONCE).map(others, create);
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
