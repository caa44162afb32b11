import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Settings } from "../../config/settings/settings.js";
import { listen, readTls } from "../../daemon/server.js";
import type { DaemonContact } from "../../daemon/worker-launch.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { WORKER_ROUTES } from "../../protocol/worker.js";
import { advertisedUrls } from "../../server/address.js";
import { createApp } from "../../server/app.js";
import { WorkerCredentials } from "../../server/credentials.js";
import { registerTaskRoutes } from "../../server/routes/tasks.js";
import { randomSigningKey } from "../../state/signing-key.js";
import { TaskService } from "../../tasks/service.js";
import { openStore } from "../../tasks/store/open.js";

/** Stands in for the daemon before the worker of a drill. Its embedded queue is empty, so no real task is at risk. */
export interface DrillServer extends DaemonContact {
  readonly worker: { hasAskedForTask: boolean; hasPill: boolean; hasDrained: boolean };
  close(): Promise<void>;
}

export async function startDrillServer(settings: Settings, spec: PoolSpec): Promise<DrillServer> {
  const credentials = new WorkerCredentials(randomSigningKey());
  const app = createApp({ ...settings.server, tls: readTls(settings.server), credentials });
  const worker = { hasAskedForTask: false, hasPill: false, hasDrained: false };
  const folder = mkdtempSync(join(tmpdir(), "poolwright-drill-"));
  const store = await openStore({ type: "sqlite", file: join(folder, "tasks.db") });
  const tasks = new TaskService({ store, settings, lease: { isHeld: () => true } });

  app.addHook("preHandler", async ({ routeOptions }) => {
    if (routeOptions.url === WORKER_ROUTES.lease) worker.hasAskedForTask = true;
  });
  registerTaskRoutes(app, { tasks, pools: { read: async () => [{ name: spec.name, spec }] } });
  app.get("/v1/worker/pill", async () => ({ pill: worker.hasPill }));
  app.post("/v1/worker/drained", async () => {
    worker.hasDrained = worker.hasPill;
    return {};
  });

  // Never the daemon's own port, where its workers would be refused.
  const port = await listen(app, settings.server.host, [0]);
  const urls = advertisedUrls({ ...settings, server: { ...settings.server, advertiseUrls: [] } }, port);
  const close = async (): Promise<void> => {
    await app.close();
    await tasks.close();
    rmSync(folder, { recursive: true, force: true });
  };
  return { urls, credentials, worker, close };
}
