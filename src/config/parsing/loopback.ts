import { isIPv4 } from "node:net";

/** Whether a host name or address, bracketed or not, can only mean this machine. */
export function isLoopback(host: string): boolean {
  const name = host.toLowerCase().replace(/^\[|\]$|\.$/g, "");
  const ipv4 = name.replace(/^::ffff:/, "");
  return name === "localhost" || name === "::1" || (isIPv4(ipv4) && ipv4.startsWith("127."));
}

/** Whether there are URLs, and no other machine can use any of them. */
export function areAllLoopback(urls: readonly string[] = []): boolean {
  return urls.length > 0 && urls.every((url) => isLoopback(URL.parse(url)?.hostname ?? ""));
}
