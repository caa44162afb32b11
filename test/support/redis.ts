import type { ChildProcess } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { freePorts } from "./ports.js";
import { findProgram } from "./programs.js";
import { endService, startService } from "./service.js";

/** For `describe.skipIf(!REDIS)`. */
export const REDIS = findProgram("redis-server");

export type RedisServer = Awaited<ReturnType<typeof startRedis>>;

/** A server on loopback that keeps its data over a restart. */
export async function startRedis() {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-redis-"));
  const port = await freePorts();
  const url = `redis://127.0.0.1:${port}`;
  const client = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => 50 }).on("error", () => {});
  let server: ChildProcess;

  async function resume() {
    server = startService(REDIS, ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", folder, "--save", "3600 1"]);
    await client.ping();
  }

  await resume();
  return {
    url,
    port,
    /** Reconnects by itself. */
    client,
    /** Shuts the server down. `resume` brings it back on the same port and data. */
    halt: () => endService(server),
    resume,
    async stop() {
      client.disconnect();
      await endService(server);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
