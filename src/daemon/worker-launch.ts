import { randomInt } from "node:crypto";
import { type PoolSpec, queuesOf } from "../ports/pool-spec.js";
import type { WorkerCredentials } from "../server/credentials.js";

/** Without vowels, so that no id spells a word, and without digits that look like letters. */
const ID_ALPHABET = "bcdfghjkmnpqrstvwxz23456789";
/** 38 random bits: with 10,000 workers in a pool, one start in 28 million meets an id in use. */
const ID_LENGTH = 8;
const MAX_PREFIX_LENGTH = 24;

/** `ocr-k4tq9xbz` */
export function newWorkerId(pool: string): string {
  const words = pool
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["worker"];
  const prefix = words.join("-").slice(0, MAX_PREFIX_LENGTH).replace(/-$/, "");
  const suffix = Array.from({ length: ID_LENGTH }, () => ID_ALPHABET[randomInt(ID_ALPHABET.length)]);
  return `${prefix}-${suffix.join("")}`;
}

export interface DaemonContact {
  readonly urls: readonly string[];
  readonly credentials: WorkerCredentials;
}

export function workerEnv(pool: PoolSpec, id: string, node: string, daemon: DaemonContact): Record<string, string> {
  return {
    POOLWRIGHT_POOL: pool.name,
    POOLWRIGHT_WORKER_ID: id,
    POOLWRIGHT_NODE: node,
    POOLWRIGHT_URL: daemon.urls[0] ?? "",
    POOLWRIGHT_URLS: daemon.urls.join(","),
    POOLWRIGHT_TOKEN: daemon.credentials.issue({ id, pool: pool.name, node }),
    POOLWRIGHT_QUEUE: pool.queue,
    POOLWRIGHT_QUEUES: queuesOf(pool).join(","),
    POOLWRIGHT_QUEUE_TYPE: pool.source.type,
    POOLWRIGHT_CONCURRENCY: String(pool.concurrency),
    POOLWRIGHT_PILL_SIGNAL: pool.pillSignal,
  };
}
