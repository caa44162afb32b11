import pLimit from "p-limit";
import type { Resources } from "../../../model/resources.js";
import type { Labels, Node } from "../../../model/snapshot.js";
import type { NomadApi } from "./api.js";
import { type NodeDetail, type NodeStub, nodeDetail, nodeList } from "./replies.js";

const PARALLEL_READS = 4;
/** Up to this many nodes, details cost so little that they are read only to be shown. */
const SMALL_CLUSTER = 32;

export type NomadNode = NodeStub & NodeDetail;

/** The list of nodes lacks meta and attributes, which cost one more request for each new or changed node. */
export class NodeReader {
  readonly #api: NomadApi;
  #known = new Map<string, NomadNode>();

  constructor(api: NomadApi) {
    this.#api = api;
  }

  /** Those that are not down. */
  async list(): Promise<NodeStub[]> {
    const all = await this.#api.get(nodeList, "/v1/nodes", { resources: true });
    return all.filter(({ Status }) => Status !== "down");
  }

  /** Where details are `needed` to place workers, every node has them or the read fails. */
  async withDetails(stubs: readonly NodeStub[], needed: boolean): Promise<NomadNode[]> {
    const ids = new Set(stubs.map(({ ID }) => ID));
    this.#known = new Map([...this.#known].filter(([id]) => ids.has(id)));
    const limit = pLimit(PARALLEL_READS);
    const complete = (stub: NodeStub): NomadNode | Promise<NomadNode> => {
      const known = this.#known.get(stub.ID);
      if (known && known.ModifyIndex === stub.ModifyIndex) return { ...known, ...stub };
      // Only the details have a drain's deadline.
      const isWanted = needed || stubs.length <= SMALL_CLUSTER || stub.Drain;
      return isWanted ? limit(() => this.#read(stub, needed)) : stub;
    };
    try {
      return await Promise.all(stubs.map(complete));
    } finally {
      limit.clearQueue();
    }
  }

  async #read(stub: NodeStub, needed: boolean): Promise<NomadNode> {
    try {
      const node = { ...stub, ...(await this.#api.get(nodeDetail, `/v1/node/${encodeURIComponent(stub.ID)}`)) };
      this.#known.set(stub.ID, node);
      return node;
    } catch (error) {
      if (needed) throw error;
      return stub;
    }
  }
}

/** The labels that the list itself gives. */
const LISTED_LABELS = ["datacenter", "node_pool", "node_class"];

export function asksForMeta(labels: Labels | undefined): boolean {
  return Object.keys(labels ?? {}).some((key) => !LISTED_LABELS.includes(key));
}

export function takesWork({ Status, SchedulingEligibility, Drain }: NomadNode): boolean {
  return Status === "ready" && SchedulingEligibility === "eligible" && !Drain;
}

export function toNode(node: NomadNode, foreign: Resources, mhzPerCpu: number): Node {
  const { NodeResources: total, ReservedResources: reserved } = node;
  const gpus = total.Devices?.flatMap(({ Type, Instances }) => (Type === "gpu" && Instances) || []) ?? [];
  return {
    id: node.ID,
    name: node.Name || undefined,
    group: node.NodeClass || (node.NodePool !== "default" && node.NodePool) || undefined,
    capacity: {
      cpu: Math.max(0, total.Cpu.CpuShares - (reserved?.Cpu?.CpuShares ?? 0)) / mhzPerCpu,
      memoryMb: Math.max(0, total.Memory.MemoryMB - (reserved?.Memory?.MemoryMB ?? 0)),
      gpu: gpus.filter(({ Healthy }) => Healthy).length,
    },
    foreign,
    labels: labelsOf(node),
    eligible: takesWork(node),
    // Workers on a silent node may be dead or at work. As draining ones they are replaced now, and pilled on its return.
    draining: node.Drain || node.Status === "disconnected",
    drainEndsInMs: node.Status === "disconnected" ? 0 : drainEndsInMs(node),
  };
}

/** Unset without a deadline, which Nomad writes as a date in the year 1. */
export function drainEndsInMs({ DrainStrategy }: NomadNode): number | undefined {
  const endsAtMs = Date.parse(DrainStrategy?.ForceDeadline ?? "");
  return endsAtMs > 0 ? Math.max(0, endsAtMs - Date.now()) : undefined;
}

function labelsOf({ Datacenter, NodeClass, NodePool, Meta }: NomadNode): Labels {
  // Nomad puts its service mesh's defaults into every node's meta.
  const meta = Object.entries(Meta ?? {}).filter(([key]) => !key.startsWith("connect."));
  return {
    ...Object.fromEntries(meta),
    datacenter: Datacenter,
    node_pool: NodePool,
    ...(NodeClass && { node_class: NodeClass }),
  };
}
