import { createHash } from "node:crypto";
import type { Metadata } from "./api/objects.js";

export const LABELS = {
  owner: "poolwright/owner",
  /** For people and selectors. The annotation has the pool's exact name. */
  pool: "poolwright/pool",
  placeholder: "poolwright/placeholder",
  seat: "poolwright/seat",
} as const;

export const ANNOTATIONS = {
  format: "poolwright/format",
  worker: "poolwright/worker",
  pool: "poolwright/pool",
  /** A pod has no `nodeName` until it is bound. */
  node: "poolwright/node",
  revision: "poolwright/revision",
  index: "poolwright/index",
  container: "poolwright/container",
  pill: "poolwright/pill",
  /** Why a pod that is not scheduled yet never will be. */
  failure: "poolwright/failure",
} as const;

export const MARK_FORMAT = "1";

/** Leaves room for a worker's id in a host name of 63 characters. */
const MAX_OWNER_LENGTH = 29;
const MAX_LABEL_LENGTH = 63;
const DIGEST_LENGTH = 8;

export const digestOf = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, DIGEST_LENGTH);

/** Any text as a valid name or label value. Distinct texts stay distinct. */
export function slugOf(text: string, maxLength = MAX_LABEL_LENGTH): string {
  const slug = (text.toLowerCase().match(/[a-z0-9]+/g) ?? ["x"]).join("-");
  if (slug === text && slug.length <= maxLength) return slug;
  return `${slug.slice(0, maxLength - DIGEST_LENGTH - 1)}-${digestOf(text)}`;
}

/** One installation: the names of its objects, and the test of whether an object is its own. */
export class Owner {
  readonly mark: string;
  readonly #namespace: string;

  constructor(owner: string, namespace: string) {
    this.mark = slugOf(owner, MAX_OWNER_LENGTH);
    this.#namespace = namespace;
  }

  /** Of a worker's pod and Secret, by its id; or of the `leader` Lease, or the `state` or `workers` ConfigMap. */
  nameOf(id: string): string {
    return `${this.mark}-${id}`;
  }

  get labels(): Record<string, string> {
    return { [LABELS.owner]: this.mark };
  }

  owns({ namespace, labels }: Metadata): boolean {
    return namespace === this.#namespace && labels?.[LABELS.owner] === this.mark;
  }

  /** A copy of a worker's pod under another name, such as `kubectl debug` makes, is not that worker. */
  workerIdOf(metadata: Metadata): string | undefined {
    const id = metadata.annotations?.[ANNOTATIONS.worker];
    return id && this.owns(metadata) && metadata.name === this.nameOf(id) ? id : undefined;
  }
}
