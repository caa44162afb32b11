import { createHash } from "node:crypto";
import { refuseNewerFormat } from "../../model/format-version.js";
import type { Resources } from "../../model/resources.js";
import type { Launch } from "../../ports/cluster.js";
import { indexFrom } from "../worker-index.js";
import type { JobStub } from "./api/replies.js";

/** Of the meta on our jobs. */
const FORMAT = 1;

/** What a worker's job says of itself, so that a daemon which remembers nothing can list it and pill it. */
export interface Mark {
  readonly id: string;
  readonly pool: string;
  readonly node: string;
  readonly revision: string;
  readonly shape: Resources;
  readonly index: number | undefined;
  readonly task: string;
  readonly signal: string;
}

/** `cluster.owner` as it can stand in a job's ID and a variable's path. */
export function ownerSlug(owner: string): string {
  if (/^[\w-]{1,48}$/.test(owner)) return owner;
  const digest = createHash("sha256").update(owner).digest("hex").slice(0, 8);
  return `${owner.replace(/[^\w-]+/g, "-").slice(0, 39)}-${digest}`;
}

/** One installation: an owner and its namespace. Its jobs may lie in other namespaces, beside their templates. */
export class Owner {
  /** Of its jobs' IDs. */
  readonly prefix: string;
  readonly #identity: string;

  constructor(owner: string, namespace: string) {
    this.prefix = `${ownerSlug(owner)}.`;
    this.#identity = `${namespace}/${owner}`;
  }

  metaOf({ pool, node, revision, shape, index }: Launch, task: string): Record<string, string> {
    return {
      poolwright_owner: this.#identity,
      poolwright_format: `${FORMAT}`,
      poolwright_pool: pool.name,
      poolwright_node: node,
      poolwright_revision: revision,
      poolwright_shape: `${shape.cpu} ${shape.memoryMb} ${shape.gpu}`,
      ...(index !== undefined && { poolwright_index: String(index) }),
      poolwright_task: task,
      poolwright_signal: pool.pillSignal,
    };
  }

  /** `undefined` for a job that is not ours. A user's copy of a worker's job has the meta, but not the ID. */
  markOf({ ID, Meta }: JobStub): Mark | undefined {
    if (Meta?.poolwright_owner !== this.#identity || !ID.startsWith(this.prefix)) return undefined;
    refuseNewerFormat(`the Nomad job ${ID}`, Meta.poolwright_format, FORMAT);
    const [cpu, memoryMb, gpu] = (Meta.poolwright_shape ?? "").split(" ").map(Number);
    return {
      id: ID.slice(this.prefix.length),
      pool: Meta.poolwright_pool ?? "",
      node: Meta.poolwright_node ?? "",
      revision: Meta.poolwright_revision ?? "",
      shape: { cpu: cpu || 0, memoryMb: memoryMb || 0, gpu: gpu || 0 },
      index: indexFrom(Meta.poolwright_index),
      task: Meta.poolwright_task ?? "",
      signal: Meta.poolwright_signal ?? "SIGTERM",
    };
  }
}
