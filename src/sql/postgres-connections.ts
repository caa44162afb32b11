import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { withoutSecrets } from "../http/client.js";
import { messageOf } from "../model/problems.js";
import { type WayToConnect, waysToConnect } from "./postgres-tls.js";

const CONNECT_TIMEOUT_MS = 5000;
export const MAX_CONNECTIONS = 4;
/** After this long without a byte of answer, a new connection asks the server whether it works on the statement. */
const SILENCE_MS = 3000;
/** While a large statement is sent, the server is silent and not yet working. This is the slowest network allowed for. */
const SLOWEST_BYTES_PER_MS = 1000;
const NO_TLS = "The server does not support SSL connections";

/** A server that does not track activity cannot say, so it is taken to be working. */
const IS_WORKING = `SELECT 1 FROM pg_stat_activity WHERE state = 'disabled' AND pid = pg_backend_pid()
  OR state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' AND query LIKE $1`;
/** The server has not noticed the loss, and would keep the transaction's locks. */
const END_TRANSACTION =
  "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE xact_start IS NOT NULL AND query LIKE $1";

/** Runs one statement, with `$1` and so on for its values. Rows are arrays, and `fields` names their columns. */
export type Run = (text: string, values?: readonly unknown[]) => Promise<pg.QueryArrayResult>;

const ignore = (): void => {};
const socketOf = (client: pg.Client): Socket => client.connection.stream as Socket;

/**
 * A pool of connections, made on first use. It sends no start-up parameter that PgBouncer refuses and keeps no state
 * between transactions, so set timeouts with `SET LOCAL`. When a firewall or a failover silently cuts its
 * connections, it notices within seconds and makes new ones.
 */
export class PostgresConnections {
  readonly label: string;
  readonly #url: string;
  readonly #queryTimeoutMs: number;
  readonly #clients = new Set<pg.Client>();
  /** One for each way to connect, with the one that worked last in front. */
  #pools: pg.Pool[] | undefined;
  #isClosed = false;

  constructor(url: string, queryTimeoutMs: number) {
    this.label = withoutSecrets(url);
    this.#url = url;
    this.#queryTimeoutMs = queryTimeoutMs;
  }

  /** Lends one connection. If `work` fails the connection is closed, which rolls back an open transaction. */
  async use<T>(work: (run: Run) => Promise<T>): Promise<T> {
    const [client, pool] = await this.#connect();
    // PgBouncer hides which server process is ours, but a comment shows in `pg_stat_activity` either way.
    const tag = `/* poolwright ${randomUUID()} */`;
    try {
      const result = await work((text, values = []) => this.#run(client, pool, tag, text, values));
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#endPools();
  }

  async #connect(): Promise<[pg.PoolClient, pg.Pool]> {
    if (this.#isClosed) throw new Error("the connections are closed");
    this.#pools ??= waysToConnect(this.#url).map((way) => this.#newPool(way));
    const pools = this.#pools;
    const errors: unknown[] = [];
    for (const pool of [...pools]) {
      try {
        const client = await pool.connect();
        if (pools[0] !== pool) pools.reverse();
        return [client, pool];
      } catch (error) {
        errors.push(error);
        if (/timeout/.test(messageOf(error))) break;
      }
    }
    throw errors.find((error) => messageOf(error) !== NO_TLS) ?? errors[0];
  }

  #newPool(way: WayToConnect): pg.Pool {
    const pool = new pg.Pool({
      ...way,
      application_name: "poolwright",
      max: MAX_CONNECTIONS,
      keepAlive: true,
      allowExitOnIdle: true,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: this.#queryTimeoutMs,
    });
    // A broken connection fails its next query, which is where it is reported. Unheard, it would end the process.
    return pool.on("error", ignore).on("connect", (client) => {
      this.#clients.add(client);
      client.on("error", ignore).once("end", () => this.#clients.delete(client));
    });
  }

  async #run(client: pg.Client, pool: pg.Pool, tag: string, text: string, values: readonly unknown[]) {
    const answer = client.query({ text: `${tag} ${text}`, values: [...values], rowMode: "array" });
    const sentBytes = values.reduce<number>((sum, value) => sum + ((value as { length?: number })?.length ?? 0), 0);
    const answered = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const cut = new Promise<never>((_, reject) => {
      const watch = (): Promise<void> => this.#watch(client, pool, tag, answered.signal).catch(reject);
      timer = setTimeout(watch, sentBytes / SLOWEST_BYTES_PER_MS + SILENCE_MS / 2);
    });
    try {
      return await Promise.race([answer, cut]);
    } finally {
      clearTimeout(timer);
      answered.abort(null);
    }
  }

  /** Rejects once the connection is silent though the server is not working for it. */
  async #watch(client: pg.Client, pool: pg.Pool, tag: string, answered: AbortSignal): Promise<void> {
    const socket = socketOf(client);
    for (let pauseMs = SILENCE_MS / 2; ; pauseMs = SILENCE_MS) {
      const { bytesRead } = socket;
      const isSilent = (): boolean => !answered.aborted && socket.bytesRead === bytesRead;
      await sleep(pauseMs, undefined, { signal: answered });
      if (!isSilent() || !(await isCutOff(pool, tag, isSilent))) continue;
      // What cut one has most likely cut the others, and each would cost the same wait.
      if (this.#pools?.includes(pool)) {
        void this.#endPools();
        for (const other of this.#clients) socketOf(other).destroy();
      }
      throw new Error("an open connection stopped answering");
    }
  }

  async #endPools(): Promise<void> {
    const pools = this.#pools ?? [];
    this.#pools = undefined;
    await Promise.all(pools.map((pool) => pool.end()));
  }
}

async function isCutOff(pool: pg.Pool, tag: string, isSilent: () => boolean): Promise<boolean> {
  const probe = new pg.Client({ ...pool.options, query_timeout: CONNECT_TIMEOUT_MS }).on("error", ignore);
  try {
    await probe.connect();
    const { rowCount } = await probe.query(IS_WORKING, [`${tag}%`]);
    if (rowCount !== 0 || !isSilent()) return false;
    await probe.query(END_TRANSACTION, [`${tag}%`]).catch(ignore);
    return true;
  } catch (error) {
    // A server that refuses, as at its limit of connections, is alive and may be working.
    return !(error instanceof pg.DatabaseError) && isSilent();
  } finally {
    void probe.end();
  }
}
