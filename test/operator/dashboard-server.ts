import { onTestFinished } from "vitest";
// The built routes, because only they lie beside the bundled page.
import { registerMonitorRoutes } from "../../dist/src/server/routes/monitor.js";
import type { Control, PoolStatus, Scaler } from "../../src/scaler/api.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { createApp } from "../../src/server/app.js";
import { WorkerCredentials } from "../../src/server/credentials.js";
import { Monitor } from "../../src/server/monitor.js";
import { registerScalerRoutes } from "../../src/server/routes/scaler.js";
import { fakeScaler, iterated } from "./fixtures.js";

/** The daemon's server around a scaler that shows what a test tells it to. It listens on loopback, whatever `host` it believes in. */
export async function serve(
  pools: PoolStatus[],
  {
    nodes = 2,
    token = undefined,
    batches = [],
    tls = undefined,
    host = "127.0.0.1",
    sampledAgoMs = [60_000, 30_000, 0],
  } = {},
) {
  const controls: Control[] = [];
  const scaler = { ...fakeScaler(pools, nodes), control: async (control: Control) => void controls.push(control) };
  const monitor = new Monitor({ stateDir: undefined, settings: () => DEFAULT_SCALER_SETTINGS, warn: () => {} });
  const { name: pool } = pools[0];
  monitor.observe({ type: "worker-started", atMs: 0, worker: "w", node: "n0", pool, reason: pool }, scaler);
  for (const agoMs of sampledAgoMs) monitor.observe(iterated(Date.now() - agoMs, scaler.status()), scaler);
  const app = createApp({ host, token, tls, credentials: new WorkerCredentials(Buffer.from("key")) });
  registerScalerRoutes(app, { scaler: scaler as unknown as Scaler });
  registerMonitorRoutes(app, { monitor, scaler });
  app.get("/v1/batches", async () => ({ batches }));
  app.get("/v1/batches/:id", async ({ params }) => batches.find(({ id }) => id === params.id));
  onTestFinished(() => app.close());
  return { app, controls, monitor, scaler, state: scaler.state, url: await app.listen({ host: "127.0.0.1", port: 0 }) };
}
