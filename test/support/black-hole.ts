import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** A way to the loopback service at `url` whose open connections can be made to swallow all, as a firewall may. */
export async function startBlackHole(url: string) {
  const target = new URL(url);
  const targetPort = Number(target.port);
  const sockets: Socket[] = [];
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(targetPort, "127.0.0.1");
    near.pipe(far).pipe(near);
    sockets.push(...[near, far].map((socket) => socket.on("error", () => {})));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  target.port = String((server.address() as AddressInfo).port);
  return {
    url: target.href,
    /** New connections still work. */
    swallowOpenConnections() {
      for (const socket of sockets) socket.unpipe().resume();
    },
  };
}
