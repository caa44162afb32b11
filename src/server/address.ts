import { isIPv6 } from "node:net";
import type { Settings } from "../config/settings.js";

export const isWildcard = (host: string): boolean => host === "0.0.0.0" || host === "::";

/** Where this machine reaches the server. */
export function localUrl({ host, port, tls }: Pick<Settings["server"], "host" | "port" | "tls">): string {
  const address = isWildcard(host) ? "127.0.0.1" : host;
  return `${tls ? "https" : "http"}://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}
