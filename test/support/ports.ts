import { randomInt } from "node:crypto";
import { createServer } from "node:net";

function isFree(port: number) {
  return new Promise<boolean>((resolve) => {
    const server = createServer().once("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}

/** The first of `count` free loopback ports in a row, below the range that outgoing connections draw from. */
export async function freePorts(count = 1): Promise<number> {
  const first = randomInt(10_000, 32_000);
  const free = await Promise.all(Array.from({ length: count }, (_, offset) => isFree(first + offset)));
  return free.every(Boolean) ? first : freePorts(count);
}
