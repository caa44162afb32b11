import pLimit from "p-limit";
import type { Resources } from "../../model/resources.js";
import type { Labels, Node } from "../../model/snapshot.js";
import type { NomadApi } from "./api.js";
import { type NodeDetail, type NodeStub, nodeDetail, nodeList } from "./replies.js";

const PARALLEL_READS = 4;

export type NomadNode = NodeStub & NodeDetail;

/** Reads the nodes that are not down. The list lacks meta and attributes, so a new or changed node is read once more. */
export class NodeReader {
  readonly #api: NomadApi;
  readonly #known = new Map<string, NomadNode>();

  constructor(api: NomadApi) {
    this.#api = api;
  }

  async read(): Promise<NomadNode[]> {
    const all = await this.#api.get(nodeList, "/v1/nodes", { resources: true });
    const stubs = all.filter(({ Status }) => Status !== "down");
    const ids = new Set(stubs.map(({ ID }) => ID));
    for (const id of this.#known.keys()) if (!ids.has(id)) this.#known.delete(id);
    const limit = pLimit(PARALLEL_READS);
    try {
      return await limit.map(stubs, (stub) => this.#withDetail(stub));
    } finally {
      limit.clearQueue();
    }
  }

  async #withDetail(stub: NodeStub): Promise<NomadNode> {
    const known = this.#known.get(stub.ID);
    if (known?.ModifyIndex === stub.ModifyIndex) return { ...known, ...stub };
    const node = { ...stub, ...(await this.#api.get(nodeDetail, `/v1/node/${encodeURIComponent(stub.ID)}`)) };
    this.#known.set(stub.ID, node);
    return node;
  }
}

export function toNode(node: NomadNode, foreign: Resources, mhzPerCpu: number): Node {
  const { NodeResources: total, ReservedResources: reserved } = node;
  const gpus = total.Devices?.flatMap(({ Type, Instances }) => (Type === "gpu" && Instances) || []) ?? [];
  return {
    id: node.ID,
    name: node.Name,
    capacity: {
      cpu: Math.max(0, total.Cpu.CpuShares - (reserved?.Cpu.CpuShares ?? 0)) / mhzPerCpu,
      memoryMb: Math.max(0, total.Memory.MemoryMB - (reserved?.Memory.MemoryMB ?? 0)),
      gpu: gpus.filter(({ Healthy }) => Healthy).length,
    },
    foreign,
    labels: labelsOf(node),
    eligible: node.Status === "ready" && node.SchedulingEligibility === "eligible" && !node.Drain,
    // Workers on a silent node may be dead or at work. As draining ones they are replaced now, and pilled on its return.
    draining: node.Drain || node.Status === "disconnected",
  };
}

function labelsOf({ Datacenter, NodeClass, NodePool, Meta }: NomadNode): Labels {
  // Nomad puts its service mesh's defaults into every node's meta.
  const meta = Object.entries(Meta ?? {}).filter(([key]) => !key.startsWith("connect."));
  return {
    datacenter: Datacenter,
    node_pool: NodePool,
    ...(NodeClass && { node_class: NodeClass }),
    ...Object.fromEntries(meta),
  };
}
