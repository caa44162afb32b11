import { unescape as decode } from "node:querystring";
import { Cluster, Redis } from "ioredis";
import type { RedisSource } from "./settings.js";
import { addressesOf, tlsOf } from "./transport.js";

/** A client for one server, for the master that Sentinel names, or for a cluster. It neither connects nor retries. */
export function createClient(source: RedisSource, timeoutMs: number): Redis | Cluster {
  const url = new URL(source.url ?? "");
  const servers = addressesOf(source);
  const tls = tlsOf(source);
  // The client would throw for a `%` that begins no escape, so it gets the login apart from the URL.
  const login = { username: decode(url.username), password: decode(url.password) };
  Object.assign(url, { username: "", password: "" });
  const eachServer = {
    ...login,
    protocol: 2,
    // The ready check needs INFO, which a read-only user may not run.
    enableReadyCheck: false,
    disableClientInfo: true,
    connectTimeout: timeoutMs,
    commandTimeout: timeoutMs,
    disconnectTimeout: 0,
    ...(tls && { tls }),
  } as const;
  const once = { lazyConnect: true, enableOfflineQueue: false, enableReadyCheck: false } as const;

  if (source.cluster) {
    return new Cluster(servers, {
      ...once,
      redisOptions: eachServer,
      // It connects to each node on demand, and would refuse commands meanwhile. None waits for a node that is down.
      enableOfflineQueue: true,
      clusterRetryStrategy: null,
      slotsRefreshTimeout: timeoutMs,
      retryDelayOnFailover: 0,
      retryDelayOnClusterDown: 0,
    });
  }
  const direct = { ...eachServer, ...once, retryStrategy: null };
  if (!source.sentinelMaster) return new Redis(url.href, direct);
  // Without a server name, a certificate may also fit the address that its server is reached by.
  const unnamed = { checkServerIdentity: tls?.checkServerIdentity };
  return new Redis(url.href, {
    ...direct,
    name: source.sentinelMaster,
    sentinels: servers,
    ...(source.sentinelUser && { sentinelUsername: source.sentinelUser }),
    ...(source.sentinelPassword && { sentinelPassword: source.sentinelPassword }),
    sentinelRetryStrategy: () => null,
    // A sentinel that hangs must leave time to ask the others.
    sentinelCommandTimeout: timeoutMs / (servers.length + 1),
    connectTimeout: timeoutMs / (servers.length + 1),
    // Without it the client stays on a master that has been replaced.
    failoverDetector: true,
    ...(tls && { enableTLSForSentinelMode: true, tls: unnamed, sentinelTLS: servers.length === 1 ? tls : unnamed }),
  });
}

/** The servers that hold keys. */
export function mastersOf(client: Redis | Cluster): Redis[] {
  return client instanceof Cluster ? client.nodes("master") : [client];
}
