import { once } from "node:events";
import { createServer as createHttpServer, type RequestListener } from "node:http";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import type { PoolSpec } from "../../src/ports/pool-spec.js";
import type { Queues } from "../../src/ports/queues.js";
import { QueueRouter } from "../../src/queues/router.js";

/** Closed when the current test ends. */
export function openRouter(options = {}) {
  const router = new QueueRouter({ maxDurationMs: 60_000, ...options });
  onTestFinished(() => router.close());
  return router;
}

export const readOne = async (queues: Queues, pool: PoolSpec) => (await queues.read([pool])).get(pool.name);

/** Listens on loopback until the current test ends. `sockets` are its open connections. */
async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    server.close();
    cut();
  });
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, sockets, cut };
}

export const serveHttp = (listener: RequestListener) => listen(createHttpServer(listener));
export const serveTcp = (listener: (socket: Socket) => void) => listen(createServer(listener));

/** Stands before a test's own service, and keeps what clients send. */
export async function relayTo(url: string) {
  const traffic = { sent: "" };
  const relay = await serveTcp((client) => {
    const service = connect(Number(new URL(url).port), "127.0.0.1");
    service.on("error", () => {}).on("close", () => client.destroy());
    client.on("close", () => service.destroy()).on("data", (data) => (traffic.sent += data));
    client.pipe(service).pipe(client);
  });
  return { ...relay, traffic, url: url.replace(new URL(url).host, relay.host) };
}
