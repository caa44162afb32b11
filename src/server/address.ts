import { isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";
import { CLUSTERS } from "../clusters/registry.js";
import type { Settings } from "../config/settings/settings.js";

type Listener = Pick<Settings["server"], "host" | "port" | "tls">;

function urlOf({ host, port, tls }: Listener, addressIfWildcard: string): string {
  const address = host === "0.0.0.0" || host === "::" ? addressIfWildcard : host;
  return `${tls ? "https" : "http"}://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

/** Where this machine reaches the server. */
export const localUrl = (listener: Listener): string => urlOf(listener, "127.0.0.1");

/** Where workers reach it. `port` is the one that it has taken. */
export function advertisedUrls({ server, cluster }: Settings, port = server.port): readonly string[] {
  if (server.advertiseUrls.length > 0) return server.advertiseUrls;
  const addresses = CLUSTERS[cluster.type].runsOnThisMachine ? [] : Object.values(networkInterfaces()).flat();
  const outer = addresses.find((entry) => entry?.family === "IPv4" && !entry.internal);
  return [urlOf({ ...server, port }, outer?.address ?? "127.0.0.1")];
}
