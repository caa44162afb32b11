import { refuseNewerFormat } from "../../../model/format-version.js";
import { sum } from "../../../model/resources.js";
import type { Node } from "../../../model/snapshot.js";
import { ADOPTED_REVISION, type BlockedJob, type ClusterWorker, hasEnded } from "../../../ports/cluster.js";
import type { KubeApi } from "../api/api.js";
import { Mirror } from "../api/mirror.js";
import type { KubeNode, Pod } from "../api/objects.js";
import { MARK_FORMAT, type Owner } from "../marks.js";
import { blockedJobs } from "./blocked.js";
import { type NodeSummary, summarizeNode } from "./nodes.js";
import { type Life, type PodSummary, summarizePod, unkillableForMs } from "./pods.js";

/** How long a pod that is gone stays listed if nobody removes it, as under a dry run. */
const REMEMBER_GONE_MS = 10 * 60_000;

export interface ViewReading {
  readonly summaries: readonly NodeSummary[];
  readonly nodes: Node[];
  readonly workers: ClusterWorker[];
  readonly blocked: BlockedJob[];
  readonly placeholders: PodSummary[];
  /** By worker id: the pods of adopted Deployments. */
  readonly adopted: Map<string, PodSummary>;
}

/** The cluster's nodes and pods, followed by watches. */
export class ClusterView {
  readonly #nodes: Mirror<KubeNode, NodeSummary>;
  readonly #pods: Mirror<Pod, PodSummary>;
  /**
   * By name, workers whose pod is gone. A pilled pod vanishes as it exits. A finalizer would keep it for us, but would
   * also leave it stuck whenever no daemon runs.
   */
  readonly #gone = new Map<string, { readonly pod: PodSummary; readonly atMs: number }>();
  /** Names of pods that have been removed, and that the watch may still show. */
  readonly #removed = new Set<string>();
  /** By name, the adopted pods that the last read listed. */
  #adopted: ReadonlyMap<string, PodSummary> = new Map();
  /** Names of the pods that a pool could have had as workers in the last read. Unset before the first. */
  #adoptable: ReadonlySet<string> | undefined;

  constructor(api: KubeApi, owner: Owner) {
    this.#nodes = new Mirror(api, { path: "/api/v1/nodes", summarize: summarizeNode });
    this.#pods = new Mirror(api, {
      path: "/api/v1/pods",
      summarize: (pod) => summarizePod(pod, owner, api.namespace),
      onGone: (pod) => this.#remember(pod),
    });
  }

  async follow(): Promise<void> {
    await Promise.all([this.#nodes.follow(), this.#pods.follow()]);
  }

  /** `adoptedBy` has the pool of each adopted Deployment. */
  read(adoptedBy: ReadonlyMap<string, string>): ViewReading {
    const summaries = [...this.#nodes.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    const usage = new Map(summaries.map((node) => [node.name, { node, others: [] as PodSummary[] }]));
    // When no node at all is heard, the fault is more likely the control plane's.
    const trustsSilence = summaries.some((node) => node.silentSinceMs === undefined);
    const found = { workers: [] as ClusterWorker[], placeholders: [] as PodSummary[], adopted: new Map() };
    const pending: PodSummary[] = [];
    const adoptable = new Set<string>();
    for (const pod of this.#pods.values()) {
      const place = usage.get(pod.node ?? "");
      const isCutOff = pod.node !== undefined && (!place || (trustsSilence && place.node.silentSinceMs !== undefined));
      const life = pod.life && isCutOff ? cutOff(pod.life, pod.node) : pod.life;
      const mayWork = life !== undefined && !this.#isTakenBack(pod);
      if (mayWork && !pod.mark) adoptable.add(pod.name);
      const worker = mayWork ? this.#workerOf(pod, life, adoptedBy) : undefined;
      if (worker) found.workers.push(worker);
      else if (pod.placeholderOf !== undefined) found.placeholders.push(pod);
      else if (place) place.others.push(pod);
      else if (pod.blockage && !adoptedBy.has(pod.deployment ?? "")) pending.push(pod);
      if (worker && !pod.mark) found.adopted.set(worker.id, pod);
    }
    this.#adopted = found.adopted;
    this.#adoptable = adoptable;
    for (const [name, { pod, atMs }] of this.#gone) {
      if (performance.now() - atMs > REMEMBER_GONE_MS) this.#gone.delete(name);
      const worker = pod.life && this.#workerOf(pod, vanished(pod.life), adoptedBy);
      if (worker) found.workers.push(worker);
    }
    const nodes = Array.from(usage.values(), ({ node, others }) => ({
      id: node.name,
      group: node.group,
      capacity: node.allocatable,
      foreign: sum(others.map(({ requests }) => requests)),
      overhead: sum(others.filter(({ isOverhead }) => isOverhead).map(({ requests }) => requests)),
      // The control plane runs in static pods, which on any other node are overhead.
      hasOtherJobs: node.isControlPlane || others.some(({ isOverhead }) => !isOverhead) || undefined,
      maxWorkers: Math.max(0, node.maxPods - others.length),
      labels: node.labels,
      eligible: node.takesPods,
      // `kubectl drain` cordons the node and then evicts its pods, and an eviction is a pill.
      draining: false,
    }));
    return { ...found, summaries, nodes, blocked: blockedJobs(pending, summaries) };
  }

  node(name: string | undefined): NodeSummary | undefined {
    return [...this.#nodes.values()].find((node) => node.name === name);
  }

  /** The pod is not listed once it is gone. `exists` is whether its deletion is still to be seen. */
  forget(name: string, exists: boolean): void {
    if (!this.#gone.delete(name) && exists) this.#removed.add(name);
  }

  close(): void {
    this.#nodes.close();
    this.#pods.close();
  }

  /** In each step of a hand-over the Deployment makes a replacement and takes it back. That never was a worker. */
  #isTakenBack({ name, mark, life }: PodSummary): boolean {
    return !mark && life?.deletion !== undefined && this.#adoptable?.has(name) === false;
  }

  #remember(pod: PodSummary): void {
    const isWorker = pod.mark ?? this.#adopted.has(pod.name);
    if (!this.#removed.delete(pod.name) && isWorker) this.#gone.set(pod.name, { pod, atMs: performance.now() });
  }

  #workerOf(pod: PodSummary, life: Life, adoptedBy: ReadonlyMap<string, string>): ClusterWorker | undefined {
    const { name, node, mark, deployment, requests } = pod;
    const pool = mark?.pool ?? adoptedBy.get(deployment ?? "");
    if (pool === undefined) return undefined;
    refuseNewerFormat(`the pod ${name}`, mark?.format, Number(MARK_FORMAT));
    const { phase, detail, deletion, preempted, boundTo } = life;
    // A Deployment's pod that has ended by itself is for its own controller to clear away.
    if (!mark && !node && !deletion) return undefined;
    return {
      id: mark?.id ?? name,
      pool,
      node: mark?.node ?? boundTo ?? "",
      revision: mark?.revision ?? ADOPTED_REVISION,
      index: mark?.index,
      shape: requests,
      phase: preempted && hasEnded(life) ? "lost" : phase,
      detail,
      preempted: preempted || undefined,
      pilledAtMs: phase === "stopping" ? undefined : deletion?.atMs,
      unkillable: unkillableForMs(life) !== undefined || undefined,
      pillIsFinal: !mark?.fetchesPill || undefined,
    };
  }
}

/** The pods of a silent node stay `Running` for as long as it is away. */
function cutOff(life: Life, node: string | undefined): Life {
  return hasEnded(life) ? life : { ...life, phase: "lost", detail: `its node ${node} does not answer` };
}

function vanished(life: Life): Life {
  if (hasEnded(life)) return life;
  return { ...life, phase: life.deletion ? "exited" : "lost", detail: "its pod was deleted" };
}
