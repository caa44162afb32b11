import { isIP } from "node:net";
import { unescape as decode } from "node:querystring";
import { Cluster, Redis } from "ioredis";
import { defaultPortOf, type RedisSource, serversOf } from "./settings.js";

/** A client for one server, for the master that Sentinel names, or for a cluster. It neither connects nor retries. */
export function createClient(source: RedisSource, timeoutMs: number): Redis | Cluster {
  const url = new URL(source.url ?? "");
  const servers = serversOf(source).map((server) => addressOf(server, defaultPortOf(source)));
  const { host } = addressOf(url.href, 0);
  // Node sends no server name (SNI) unless it is told one, and hosted services route by it.
  const tls = url.protocol === "rediss:" ? (isIP(host) ? {} : { servername: host }) : undefined;
  const eachServer = {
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
    const login = { username: decode(url.username), password: decode(url.password) };
    return new Cluster(servers, {
      ...once,
      redisOptions: { ...eachServer, ...login },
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
    // Each server's certificate is checked against its own address, so only a lone sentinel is sent the URL's name.
    ...(tls && { enableTLSForSentinelMode: true, tls: {}, sentinelTLS: servers.length === 1 ? tls : {} }),
  });
}

/** The servers that hold keys. */
export function mastersOf(client: Redis | Cluster): Redis[] {
  return client instanceof Cluster ? client.nodes("master") : [client];
}

function addressOf(server: string, defaultPort: number): { host: string; port: number } {
  const { hostname, port } = new URL(server);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) || defaultPort };
}
