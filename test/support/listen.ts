import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";

/** Serves on a free port of loopback. Like Nomad and Kubernetes, it leaves idle connections open. */
export async function listen(server: Server | RequestListener) {
  const listening = (typeof server === "function" ? createServer(server) : server).listen(0, "127.0.0.1");
  listening.keepAliveTimeout = 0;
  await once(listening, "listening");
  return { address: `127.0.0.1:${(listening.address() as AddressInfo).port}`, close: () => void listening.close() };
}
