import pLimit from "p-limit";
import { formatDuration } from "../../model/format.js";
import type { Problem } from "../../model/problems.js";
import type { Resources } from "../../model/resources.js";
import type { Labels } from "../../model/snapshot.js";
import type { Cluster, ClusterState, Launch, LogRequest, PoolFacts, UnmetDemand } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { withEntrypointAdvice } from "../entrypoint.js";
import { changeReplicas } from "./adoption/replicas.js";
import { KubeApi } from "./api/api.js";
import type { Connection } from "./api/kubeconfig.js";
import type { Pod } from "./api/objects.js";
import { isFullQuota, isRefusal, refusalOf } from "./api/refusals.js";
import { checkCluster } from "./check.js";
import { streamLog } from "./logs.js";
import { ANNOTATIONS, Owner } from "./marks.js";
import { Placeholders } from "./placeholders/placeholders.js";
import type { PlaceholderSettings } from "./placeholders/pod.js";
import { PodWriter } from "./pod-writer.js";
import { PoolCatalog } from "./pools/catalog.js";
import { poolFacts } from "./pools/facts.js";
import { graceSeconds, KILL_GRACE_S } from "./state/phase.js";
import { lifeOf, type PodSummary, unkillableForMs } from "./state/pods.js";
import { ClusterView } from "./state/view.js";

/** A node that has been given up for this long will not finish its pods' deletion, so we do. */
const GIVE_UP_NODE_AFTER_MS = 60_000;

export interface KubernetesOptions {
  readonly connection: Connection;
  readonly owner: string;
  /** How long a pill waits. */
  readonly maxDurationMs: number;
  /** Its workers are for a trial, and get no ConfigMap as their owner, which would outlast them. */
  readonly isTemporary?: boolean | undefined;
  /** No daemon has pills for its workers to fetch, so all get the signal. */
  readonly signalsEveryPill?: boolean | undefined;
  readonly placeholders?: PlaceholderSettings | undefined;
  /** Where workers reach the daemon, for `check`. */
  readonly advertiseUrls?: readonly string[] | undefined;
}

/** Runs each worker as a pod of its own, pinned to a node. A pill is the pod's deletion, with a long grace period. */
export class KubernetesCluster implements Cluster {
  readonly #api: KubeApi;
  readonly #owner: Owner;
  readonly #view: ClusterView;
  readonly #catalog: PoolCatalog;
  readonly #writer: PodWriter;
  readonly #placeholders: Placeholders;
  readonly #handovers = pLimit(1);
  #options: KubernetesOptions;
  #adopted: ReadonlyMap<string, PodSummary> = new Map();
  #keepsPlaceholders = false;

  constructor(options: KubernetesOptions) {
    this.#options = options;
    this.#api = new KubeApi(options.connection);
    this.#owner = new Owner(options.owner, this.#api.namespace);
    this.#view = new ClusterView(this.#api, this.#owner);
    this.#catalog = new PoolCatalog(this.#api);
    this.#writer = new PodWriter(this.#api, this.#owner);
    const settings = options.placeholders ?? { max: 0, image: "" };
    this.#placeholders = new Placeholders(this.#api, this.#owner, this.#writer, settings);
  }

  configure({ maxDurationMs }: Pick<KubernetesOptions, "maxDurationMs">): void {
    this.#options = { ...this.#options, maxDurationMs };
  }

  async read(specs: readonly PoolSpec[], nodeLabels: Labels = {}): Promise<ClusterState> {
    const context = { owner: this.#owner, maxDurationMs: this.#options.maxDurationMs };
    const [known] = await Promise.all([this.#catalog.read(specs, context), this.#view.follow()]);
    const adoptedBy = new Map<string, string>();
    for (const [{ name, template }, { problem }] of known) {
      if (template?.adoptedCount !== undefined && problem === undefined) adoptedBy.set(template.job, name);
    }
    const { summaries, nodes, workers, blocked, placeholders, adopted } = this.#view.read(adoptedBy);
    this.#placeholders.see({ listed: placeholders, pools: known, nodeLabels });
    this.#adopted = adopted;
    const pools = new Map<string, PoolFacts>();
    for (const [pool, one] of known) {
      // The quota that placeholders hold is there for the asking, so it limits no pool.
      const mayAsk = one.problem === undefined && one.admitted && this.#placeholders.areInTheWayOf(pool);
      pools.set(pool.name, poolFacts(pool, mayAsk ? { ...one, fullQuota: undefined } : one, summaries, workers));
    }
    const advised = workers.map((worker) => withEntrypointAdvice(worker, specs));
    return { nodes, workers: advised, pools, blocked, workerPriority: 0 };
  }

  async start(launch: Launch): Promise<void> {
    try {
      const { maxDurationMs, isTemporary } = this.#options;
      const controller = isTemporary ? undefined : await this.#writer.controller();
      await this.#writer.start(await this.#catalog.blueprint(launch.pool), launch, { maxDurationMs, controller });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.#catalog.markStale(launch.pool.name);
      if (isFullQuota(error) && this.#placeholders.areInTheWayOf(launch.pool)) await this.#placeholders.leaveQuota();
      throw new Error(refusalOf(error));
    }
  }

  async pill(workerId: string, limitMs = this.#options.maxDurationMs): Promise<void> {
    const pod = await this.#find(workerId);
    const fetchesPill = pod?.metadata.annotations?.[ANNOTATIONS.pill] === "fetch" && pod.spec.nodeName;
    if (pod && (!fetchesPill || this.#options.signalsEveryPill)) await this.#end(pod, graceSeconds(limitMs));
  }

  async kill(workerId: string): Promise<void> {
    const pod = await this.#find(workerId);
    if (!pod) return;
    const leftMs = unkillableForMs(lifeOf(pod, pod.metadata.annotations?.[ANNOTATIONS.container]));
    if (leftMs !== undefined) {
      throw new Error(`Kubernetes cannot kill a pod that is terminating; it ends within ${formatDuration(leftMs)}`);
    }
    await this.#end(pod, KILL_GRACE_S);
  }

  async remove(workerId: string): Promise<void> {
    const pod = await this.#find(workerId);
    for (const name of [workerId, this.#owner.nameOf(workerId)]) this.#view.forget(name, name === pod?.metadata.name);
    if (!pod) return;
    await this.#view.follow();
    const node = this.#view.node(pod.spec.nodeName);
    const silentSinceMs = node ? node.silentSinceMs : 0;
    // A node that is only cut off finds a pill when it returns, so that its worker can finish its task.
    await this.#end(pod, silentSinceMs === undefined ? KILL_GRACE_S : graceSeconds(this.#options.maxDurationMs));
    if (Date.now() - (silentSinceMs ?? Date.now()) > GIVE_UP_NODE_AFTER_MS) await this.#writer.delete(pod.metadata, 0);
  }

  async logs(workerId: string, request: LogRequest): Promise<void> {
    const { metadata, spec } = (await this.#find(workerId)) ?? {};
    const container = metadata?.annotations?.[ANNOTATIONS.container] ?? spec?.containers[0]?.name;
    if (metadata) await streamLog(this.#api, metadata.name, container, request);
  }

  reportUnmet(unmet: readonly UnmetDemand[], headroom?: Resources): Promise<void> {
    this.#keepsPlaceholders = unmet.length > 0;
    return this.#placeholders.update(unmet, headroom);
  }

  check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    return checkCluster({ ...this.#options, api: this.#api, owner: this.#owner, pools });
  }

  async close(): Promise<void> {
    // With no daemon to delete them once they are placed, they would hold the nodes that they had prompted.
    if (this.#keepsPlaceholders) await this.reportUnmet([]).catch(() => {});
    this.#view.close();
    this.#api.close();
  }

  /** Looks at the pod afresh before each write. */
  async #find(workerId: string): Promise<Pod | undefined> {
    const adopted = this.#adopted.get(workerId);
    if (!adopted) return this.#writer.find(workerId);
    const pod = await this.#api.find<Pod>(this.#api.path("pods", adopted.name));
    return pod?.metadata.uid === adopted.uid ? pod : undefined;
  }

  async #end({ metadata }: Pod, graceS: number): Promise<void> {
    if (metadata.deletionTimestamp) return;
    const deployment = this.#adopted.get(metadata.name)?.deployment;
    if (!deployment) return this.#writer.delete(metadata, graceS);
    // A lower count would end a pod of the controller's choice, with the Deployment's short grace period. So the pod
    // goes first, and the lower count takes back its replacement, which is the newest and has not started yet.
    await this.#handovers(async () => {
      const placed = [...this.#adopted.values()].filter((pod) => pod.deployment === deployment && !pod.life?.deletion);
      await this.#writer.delete(metadata, graceS);
      await changeReplicas(this.#api, deployment, (replicas) => Math.min(replicas, placed.length) - 1);
    });
  }
}
