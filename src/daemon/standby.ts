import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../config/settings/settings.js";
import { evaluate } from "../config/settings/values.js";
import { InputError } from "../model/problems.js";
import type { Cluster } from "../ports/cluster.js";
import type { Lease } from "../ports/lease.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import { usesTaskService } from "../queues/declarations.js";

/** A cluster may keep a lock that has run out from everyone for a moment, also from the daemon that last held it. */
const RIVAL_AFTER_MS = 3000;
const RETRY_MS = 250;

/** A lease that knows for how long a rival has kept it from us. */
export class ContestedLease implements Lease {
  readonly #lease: Lease;
  #refusedSinceMs: number | undefined;

  constructor(lease: Lease) {
    this.#lease = lease;
  }

  get hasRival(): boolean {
    return this.#refusedSinceMs !== undefined && performance.now() - this.#refusedSinceMs >= RIVAL_AFTER_MS;
  }

  async acquire(): Promise<boolean> {
    const sinceMs = this.#refusedSinceMs ?? performance.now();
    // A failure to ask says nothing of a rival.
    this.#refusedSinceMs = undefined;
    const isOurs = await this.#lease.acquire();
    if (!isOurs) this.#refusedSinceMs = sinceMs;
    return isOurs;
  }

  /** Asks until it is ours, it is clearly a rival's, or its keeper cannot be reached. */
  async acquireUnlessRival(): Promise<void> {
    while (!(await this.acquire().catch(() => true)) && !this.hasRival) await sleep(RETRY_MS);
  }

  isHeld(): boolean {
    return this.#lease.isHeld();
  }

  release(): Promise<void> {
    return this.#lease.release();
  }
}

/** A standby would take over without the leader's tasks, if they are in a file. */
export function whyNoStandby({ tasks, queues }: Settings, pools: readonly PoolSpec[]): InputError | undefined {
  const sources = pools.length > 0 ? pools.map(({ source }) => source) : [queues];
  if (tasks.store.type !== "sqlite" || !sources.some(usesTaskService)) return undefined;
  return new InputError(
    "another daemon leads, and this one cannot be its standby, because embedded tasks are in SQLite: " +
      "give both the same postgres:// URL in tasks.store, or give a separate installation its own cluster.owner",
  );
}

/** Daemons whose leases are files know nothing of each other, so only the settings can show that there are several. */
export function warningsOfTwoLeaders({ election, server, origin }: Settings): string[] {
  const isChosen = evaluate(origin.assignments).values["leader.election"] === "file";
  if (election !== "file" || isChosen || server.advertiseUrls.length < 2) return [];
  return [
    "server.advertise-urls has several addresses, but the lease is a file in state.dir, so every daemon leads: for a " +
      "standby, give all the same postgres:// URL in tasks.store. If they are one daemon's, set leader.election=file",
  ];
}

export const LOCAL_STANDBY_WARNING =
  "this daemon is a standby, and each daemon sees only the workers on its own machine: if the leader is killed, its " +
  "workers go on beside those that this one starts, up to twice a pool's max, until a daemon runs on its state.dir again";

/** Where only their own daemon sees workers, the leader cannot count those that a standby still has. */
export async function drainOwnWorkers(cluster: Cluster): Promise<void> {
  for (const { id, phase } of (await cluster.read([])).workers) {
    if (phase === "running") await cluster.pill(id);
    else if (phase === "exited") await cluster.remove(id);
  }
}
