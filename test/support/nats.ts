import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { freePorts } from "./ports.js";
import { findDebianProgram } from "./programs.js";
import { endService, startService } from "./service.js";
import { waitFor } from "./wait.js";

/** For `describe.skipIf(!NATS)`. */
export const NATS = findDebianProgram("nats-server", "usr/sbin/nats-server");

export type NatsServer = Awaited<ReturnType<typeof startNats>>;

/** A server with JetStream on loopback. A client that gives no user may do everything. */
export async function startNats(users: object[] = [], settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-nats-"));
  const host = `127.0.0.1:${await freePorts()}`;
  const config = {
    listen: host,
    jetstream: { store_dir: folder },
    authorization: { users: [{ user: "admin", password: "admin" }, ...users] },
    no_auth_user: "admin",
    ...settings,
  };
  writeFileSync(join(folder, "nats.conf"), JSON.stringify(config, null, 1));
  const run = () => startService(NATS, ["--config", join(folder, "nats.conf")]);
  let server = run();
  const client = await waitFor("NATS", () =>
    connect({ servers: host, tls: null, maxReconnectAttempts: -1, reconnectTimeWait: 50 }),
  );
  return {
    host,
    url: `nats://${host}`,
    client,
    manager: await jetstreamManager(client, { timeout: 60_000 }),
    /** Shuts the server down. `resume` brings it back on the same port and data. */
    halt: () => endService(server),
    resume() {
      server = run();
    },
    async stop() {
      await client.close();
      await endService(server);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
