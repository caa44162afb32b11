import { once } from "node:events";
import { connect, isIP } from "node:net";
import { type ConnectionOptions, checkServerIdentity, connect as connectTls } from "node:tls";
import { messageOf } from "../../model/problems.js";
import { type Address, addressOf } from "../address.js";
import { defaultPortOf, type RedisSource, serversOf } from "./settings.js";

/** The servers that the source names, the URL's first. */
export function addressesOf(source: RedisSource): Address[] {
  return serversOf(source).map((server) => addressOf(server, defaultPortOf(source)));
}

/** Unset without `rediss://`. */
export function tlsOf(source: RedisSource): ConnectionOptions | undefined {
  if (URL.parse(source.url ?? "")?.protocol !== "rediss:") return undefined;
  const hosts = addressesOf(source).map(({ host }) => host);
  const [first = ""] = hosts;
  return {
    // Node sends no server name (SNI) unless it is told one, and hosted services route by it.
    ...(!isIP(first) && { servername: first }),
    // Sentinels and clusters announce bare addresses, which certificates seldom name.
    checkServerIdentity(reachedAs, certificate) {
      const fitsAnother = hosts.some((host) => !checkServerIdentity(host, certificate));
      return fitsAnother ? undefined : checkServerIdentity(reachedAs, certificate);
    },
  };
}

/** Why some of the named servers take no connection. The client keeps that to itself for sentinels and clusters. */
export async function whyUnreachable(source: RedisSource, timeoutMs: number): Promise<string | undefined> {
  const [tls, signal] = [tlsOf(source), AbortSignal.timeout(Math.ceil(timeoutMs))];
  const causes = addressesOf(source).map(async (address) => {
    const socket = tls ? connectTls({ ...address, ...tls }) : connect(address);
    try {
      await once(socket, tls ? "secureConnect" : "connect", { signal });
      return [];
    } catch (error) {
      return `${signal.aborted ? "no answer" : messageOf(error)} (${address.host}:${address.port})`;
    } finally {
      socket.on("error", () => {}).destroy();
    }
  });
  return (await Promise.all(causes)).flat().join("; ") || undefined;
}
