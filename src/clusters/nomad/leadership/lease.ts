import { randomUUID } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { hasStatus } from "../../../http/client.js";
import type { Lease } from "../../../ports/lease.js";
import { Renewal } from "../../../state/renewal.js";
import { isDenied, NomadApi, says } from "../api/api.js";
import type { NomadConnection } from "../api/connection.js";
import { variableRightsMessage, variablesFolder } from "./variables.js";

/** Nomad's minimum. It frees a silent holder's lock after twice this and the delay: 21 s. */
const TTL_MS = 10_000;
const LOCK_DELAY_MS = 1000;
const RENEW_EVERY_MS = 2000;
/** Leaves a request that was begun just in time another 6 s before a standby can lead. */
const TRUSTED_FOR_MS = 15_000;

const lockFile = z.object({ version: z.literal(1), id: z.string() });
const lockReply = z.object({ Lock: z.object({ ID: z.string() }) });

export interface NomadLeaseOptions {
  readonly connection: NomadConnection;
  readonly owner: string;
  /** Where the lock's id is kept for a restart. The caller makes sure that no other daemon uses this folder. */
  readonly stateDir: string;
}

/** Leadership by the lock on a Nomad variable. */
export class NomadLease implements Lease {
  readonly #api: NomadApi;
  readonly #owner: string;
  readonly #path: string;
  readonly #file: string;
  #id: string | undefined;
  #lastRenewal: Renewal | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor({ connection, owner, stateDir }: NomadLeaseOptions) {
    this.#api = new NomadApi(connection);
    this.#owner = owner;
    this.#path = `/v1/var/${variablesFolder(owner)}/leader`;
    this.#file = join(stateDir, "nomad-lock.json");
  }

  async acquire(): Promise<boolean> {
    if (this.isHeld()) return true;
    try {
      this.#id ??= await this.#succeedEarlierRun();
      if (!(await this.#take())) return false;
      this.#timer ??= setInterval(() => this.#keepUp(), RENEW_EVERY_MS).unref();
      await this.#renew();
      return this.isHeld();
    } catch (error) {
      if (hasStatus(error, 404)) throw new Error(`${this.#api.label} has no variable locks: set leader.election=file`);
      if (!isDenied(error)) throw error;
      throw new Error(variableRightsMessage(this.#owner, this.#api.namespace, "lock", "so this daemon cannot lead"));
    }
  }

  isHeld(): boolean {
    return this.#lastRenewal?.isYoungerThan(TRUSTED_FOR_MS) ?? false;
  }

  async release(): Promise<void> {
    const wasRenewing = this.#timer !== undefined;
    this.#stopRenewing();
    // Where Nomad cannot be reached, the lock runs out by itself.
    if (wasRenewing) await this.#ask("release", this.#id).catch(() => false);
  }

  close(): void {
    this.#stopRenewing();
    this.#api.close();
  }

  /** Frees the lock of a run that was killed. A new id is drawn, so that two copies of a folder never lead together. */
  async #succeedEarlierRun(): Promise<string> {
    const earlier = await readFile(this.#file, "utf8")
      .then((text) => lockFile.parse(JSON.parse(text)))
      .catch(() => undefined);
    if (earlier) await this.#ask("release", earlier.id);
    return this.#keep(randomUUID());
  }

  async #keep(id: string): Promise<string> {
    await mkdir(dirname(this.#file), { recursive: true });
    await writeFile(this.#file, JSON.stringify({ version: 1, id }), { mode: 0o600 });
    return id;
  }

  /** We propose the id, so asking again after a lost reply or an outage finds the lock still ours. The reply's id holds. */
  async #take(): Promise<boolean> {
    const Lock = { ID: this.#id, TTL: `${TTL_MS}ms`, LockDelay: `${LOCK_DELAY_MS}ms` };
    const request = { query: { "lock-acquire": "" }, body: { Lock }, accept: [409] };
    const reply = await this.#api.send("PUT", this.#path, request);
    if (reply.status === 409) return false;
    const { ID } = this.#api.parse(lockReply, reply, this.#path).Lock;
    if (ID !== this.#id) this.#id = await this.#keep(ID);
    return true;
  }

  /** A lease that has lapsed comes back only by `acquire`, so that its holder knows to read the state afresh. */
  #keepUp(): void {
    if (this.isHeld()) this.#renew().catch(() => {});
  }

  async #renew(): Promise<void> {
    const renewal = new Renewal();
    if (!(await this.#ask("renew", this.#id))) this.#stopRenewing();
    else if (this.#timer) this.#lastRenewal = renewal;
  }

  #stopRenewing(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#lastRenewal = undefined;
  }

  /** False when the lock is not ours. */
  async #ask(operation: "renew" | "release", ID: string | undefined): Promise<boolean> {
    try {
      const request = { query: { [`lock-${operation}`]: "" }, body: { Lock: { ID } }, accept: [404, 409] };
      return (await this.#api.send("PUT", this.#path, request)).status === 200;
    } catch (error) {
      if (says(error, /doesn't exist|doesn't hold|lock not found/i)) return false;
      throw error;
    }
  }
}
