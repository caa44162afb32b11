import { createHash, createHmac, timingSafeEqual } from "node:crypto";

export interface WorkerIdentity {
  readonly id: string;
  readonly pool: string;
  readonly node: string;
}

const VERSION = "pw1";

/** Takes the same time wherever the two differ, and whatever their lengths. */
export function isSameSecret(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

/** A worker's credential names the worker and is signed, so the daemon stores nothing for it. */
export class WorkerCredentials {
  readonly #key: Buffer;

  constructor(key: Buffer) {
    this.#key = key;
  }

  issue({ id, pool, node }: WorkerIdentity): string {
    return this.#signed(Buffer.from(JSON.stringify([id, pool, node])).toString("base64url"));
  }

  verify(credential: string): WorkerIdentity | undefined {
    const [, claim = ""] = credential.split(".");
    if (!isSameSecret(credential, this.#signed(claim))) return undefined;
    const [id, pool, node] = JSON.parse(Buffer.from(claim, "base64url").toString()) as [string, string, string];
    return { id, pool, node };
  }

  #signed(claim: string): string {
    const text = `${VERSION}.${claim}`;
    return `${text}.${createHmac("sha256", this.#key).update(text).digest("base64url")}`;
  }
}
