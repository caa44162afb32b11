import { join } from "node:path";
import { Readable } from "node:stream";
import { onTestFinished } from "vitest";
import { loadSettings } from "../../src/config/settings/settings.js";
import { createApp } from "../../src/server/app.js";
import { WorkerCredentials } from "../../src/server/credentials.js";
import { registerScalerRoutes } from "../../src/server/routes/scaler.js";
import { registerTaskRoutes } from "../../src/server/routes/tasks.js";
import { cancelBatch } from "../../src/tasks/batches/batches.js";
import { taskOutcome } from "../../src/tasks/batches/results.js";
import { publish, submitBatch } from "../../src/tasks/batches/submit.js";
import { TaskService } from "../../src/tasks/service.js";
import { openStore } from "../../src/tasks/store/open.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { tempFolder } from "../support/files.js";
import { waitFor } from "../support/wait.js";

/** The daemon's task service and worker routes with one pool, and in place of a scaler, sets that the test fills. */
export async function startTaskService() {
  const pool = poolSpec("pool");
  const defaults = loadSettings();
  const settings = { ...defaults, tasks: { ...defaults.tasks, heartbeatIntervalMs: 10_000 } };
  const store = await openStore({ type: "sqlite", file: join(tempFolder(), "tasks.db") });
  const tasks = new TaskService({ store, settings, lease: { isHeld: () => true } });
  const credentials = new WorkerCredentials(Buffer.from("key"));
  const app = createApp({ host: "127.0.0.1", credentials });
  const [pilled, drained] = [new Set<string>(), new Set<string>()];
  const traffic = { isAway: false, routes: [] as string[] };
  app.addHook("onRequest", async (request, reply) => {
    traffic.routes.push(request.url.replace("/v1/worker/", ""));
    if (traffic.isAway) await reply.code(503).send({ error: "away" });
  });
  const scaler = {
    health: () => ({ role: "leader" }),
    hasPill: (id) => pilled.has(id),
    reportDrained: (id) => drained.add(id),
  };
  registerScalerRoutes(app, { scaler });
  registerTaskRoutes(app, { tasks, pools: { read: async () => [{ name: pool.name, spec: pool }] } });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => app.close().then(() => tasks.close()));
  const session = await tasks.session();
  const outcome = (number: number) => taskOutcome(session, pool.queue, number);
  return {
    ...{ url, tasks, pilled, drained, traffic, outcome },
    env: (id = "w1") => ({
      POOLWRIGHT_URL: url,
      POOLWRIGHT_WORKER_ID: id,
      POOLWRIGHT_TOKEN: credentials.issue({ id, pool: pool.name, node: "n1" }),
    }),
    publish: (...payloads: (string | Buffer)[]) =>
      publish(
        session,
        pool,
        payloads.map((payload) => Buffer.from(payload)),
      ),
    /** Submits a batch of one package, and gives the function that cancels it. */
    async submit(payload: string) {
      const batch = await submitBatch(session, {
        pool,
        input: { packages: Readable.from([{ payload: Buffer.from(payload) }]) },
      });
      return () => cancelBatch(session, batch);
    },
    /** Waits for a task to be done or to have failed. */
    ending: (number: number) =>
      waitFor(`task ${number} to end`, async () => {
        const found = await outcome(number);
        return (found.state === "done" || found.state === "failed") && found;
      }),
  };
}
