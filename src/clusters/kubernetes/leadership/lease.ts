import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import pLimit from "p-limit";
import type { Lease } from "../../../ports/lease.js";
import { Renewal } from "../../../state/renewal.js";
import type { KubeApi } from "../api/api.js";
import type { KubeObject } from "../api/objects.js";
import { SharedObject } from "../api/shared-object.js";
import type { Owner } from "../marks.js";

/** As Kubernetes' own controllers: a request that was begun just in time has 5 s before a standby can lead. */
const DURATION_S = 15;
const TRUSTED_FOR_MS = 10_000;
const RENEW_EVERY_MS = 2000;

interface LeaseObject extends KubeObject {
  readonly spec?: {
    readonly holderIdentity?: string;
    readonly leaseDurationSeconds?: number;
    readonly acquireTime?: string;
    readonly renewTime?: string;
    readonly leaseTransitions?: number;
  };
}

/** Leadership by a Lease. The server never expires one: a standby times how long the record has stood still. */
export class KubernetesLease implements Lease {
  readonly #object: SharedObject<LeaseObject>;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #inTurn = pLimit(1);
  #seen: { readonly record: string; readonly sinceMs: number } | undefined;
  #lastRenewal: Renewal | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(api: KubeApi, owner: Owner) {
    this.#object = new SharedObject(api, owner, "leases", "leader");
  }

  async acquire(): Promise<boolean> {
    if (this.isHeld()) return true;
    return this.#inTurn(async () => {
      await this.#claim();
      if (this.isHeld()) this.#timer ??= setInterval(() => this.#keepUp(), RENEW_EVERY_MS).unref();
      return this.isHeld();
    });
  }

  isHeld(): boolean {
    return this.#lastRenewal?.isYoungerThan(TRUSTED_FOR_MS) ?? false;
  }

  release(): Promise<void> {
    return this.#inTurn(async () => {
      const hasLed = this.#timer !== undefined;
      clearInterval(this.#timer);
      [this.#timer, this.#lastRenewal] = [undefined, undefined];
      // Where the server cannot be reached, the lease runs out by itself.
      if (hasLed) await this.#vacate().catch(() => {});
    });
  }

  /** A lease that has lapsed comes back only by `acquire`, so that its holder knows to read the state afresh. */
  #keepUp(): void {
    if (this.#inTurn.activeCount > 0 || !this.isHeld()) return;
    this.#inTurn(() => this.#claim()).catch(() => {});
  }

  async #claim(): Promise<void> {
    const renewal = new Renewal();
    const found = await this.#object.read();
    const { holderIdentity, acquireTime, leaseTransitions = 0 } = found?.spec ?? {};
    const isOurs = holderIdentity === this.#identity;
    if (found && holderIdentity && !isOurs && !this.#hasRunOut(found)) {
      this.#lastRenewal = undefined;
      return;
    }
    // The server wants exactly six decimals.
    const now = new Date().toISOString().replace("Z", "000Z");
    const term = isOurs
      ? { acquireTime, leaseTransitions }
      : { acquireTime: now, leaseTransitions: leaseTransitions + 1 };
    const spec = { holderIdentity: this.#identity, leaseDurationSeconds: DURATION_S, renewTime: now, ...term };
    if (await this.#object.replace(found, { spec })) this.#lastRenewal = renewal;
  }

  #hasRunOut({ spec }: LeaseObject): boolean {
    const record = JSON.stringify(spec);
    if (this.#seen?.record !== record) this.#seen = { record, sinceMs: performance.now() };
    return performance.now() - this.#seen.sinceMs >= (spec?.leaseDurationSeconds ?? DURATION_S) * 1000;
  }

  async #vacate(): Promise<void> {
    const found = await this.#object.read();
    if (found?.spec?.holderIdentity !== this.#identity) return;
    await this.#object.replace(found, { spec: { ...found.spec, holderIdentity: "" } });
  }
}
