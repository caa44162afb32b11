import type { FastifyInstance } from "fastify";
import { PoolsFolder } from "../config/pools/pools-folder.js";
import type { Settings } from "../config/settings/settings.js";
import { FailedWorkers } from "../logs/failed-workers.js";
import { FailureRecorder } from "../logs/failure-recorder.js";
import { plan } from "../planner/planner.js";
import type { Cluster } from "../ports/cluster.js";
import type { Scaler, ScalerEvent } from "../scaler/api.js";
import { createScaler } from "../scaler/scaler.js";
import { createApp } from "../server/app.js";
import { Monitor } from "../server/monitor.js";
import { Refusal } from "../server/refusal.js";
import { registerFailedRoutes } from "../server/routes/failed.js";
import { registerLogRoutes } from "../server/routes/logs.js";
import { registerMonitorRoutes } from "../server/routes/monitor.js";
import { openQueues, systemClock } from "./backends.js";
import { openCluster } from "./cluster.js";
import { folderLockOf, lockStateFolder, openLeadership } from "./leadership.js";
import { type Log, logEvent } from "./log.js";
import { credentialsFor, readTls } from "./server.js";
import { ContestedLease } from "./standby.js";
import { startTasks, type Tasks } from "./tasks.js";
import { newWorkerId, workerEnv } from "./worker-launch.js";

export interface Parts {
  readonly pools: PoolsFolder;
  readonly cluster: Cluster;
  readonly lease: ContestedLease;
  readonly scaler: Scaler;
  /** A dry run has none. */
  readonly tasks: Tasks | undefined;
  /** Not yet listening. */
  readonly app: FastifyInstance;
}

export interface AssemblyOptions {
  readonly dryRun: boolean;
  readonly log: Log;
  /** Those in force now. */
  settings(): Settings;
  /** Known once the server listens, which is before any worker starts. */
  advertisedUrls(): readonly string[];
  /** Registers what undoes a step. These run in reverse, also when a later step fails. */
  atEnd(close: () => unknown): void;
  onEvent?: ((event: ScalerEvent) => void) | undefined;
}

/** Workers that end with the daemon are ended, but for those whose tasks a kill would lose. */
async function closeCluster(cluster: Cluster, scaler: Scaler, warn: (message: string) => void): Promise<void> {
  const sparedPools = (scaler.snapshot()?.pools ?? []).filter((pool) => !pool.interruptible).map(({ name }) => name);
  for (const { id, pool } of (await cluster.endWorkers?.({ sparedPools })) ?? []) {
    warn(`${id} has its pill and is left to finish, because ${pool} is not interruptible`);
  }
  await cluster.close();
}

/** Builds a daemon's parts in the reverse of the order in which they must stop. */
export async function assemble(options: AssemblyOptions): Promise<Parts> {
  const { dryRun, log, atEnd } = options;
  const settings = options.settings();
  const tls = readTls(settings.server);
  const warn = (message: string): void => log.warn({ event: "warning" }, message);
  const failedWorkers = new FailedWorkers(settings.stateDir);
  const keeping = dryRun ? undefined : { store: failedWorkers, warn };
  const recorder = new FailureRecorder(await openCluster(settings, { readOnly: dryRun }), keeping);
  const { cluster } = recorder;

  const folderLock = folderLockOf(settings);
  if (!dryRun) await lockStateFolder(folderLock, settings);
  atEnd(() => folderLock.release());
  const leadership = await openLeadership(settings, folderLock);
  atEnd(() => leadership.close());
  const lease = new ContestedLease(leadership.lease);

  const monitor = new Monitor({ stateDir: settings.stateDir, settings: () => options.settings().scaler, warn });
  atEnd(() => monitor.close());
  const nodeNameOf = (id: string) => recorder.lastState?.nodes.find((node) => node.id === id)?.name;
  const tasks = dryRun ? undefined : await startTasks(settings, lease, log, nodeNameOf);
  atEnd(() => tasks?.close());
  const queues = openQueues(settings, tasks?.service);
  atEnd(() => queues.close());

  const credentials = dryRun ? undefined : await credentialsFor(settings);
  const pools = new PoolsFolder(settings);
  const scaler: Scaler = createScaler({
    ...{ pools, cluster, queues, lease, dryRun, newWorkerId },
    clock: systemClock,
    store: leadership.store,
    planner: plan,
    settings: settings.scaler,
    workerEnv: (pool, id, node) =>
      credentials ? workerEnv(pool, id, node, { credentials, urls: options.advertisedUrls() }) : {},
    onEvent(event) {
      logEvent(log, event);
      monitor.observe(event, scaler);
      options.onEvent?.(event);
    },
  });
  atEnd(() => scaler.flush());

  const app = createApp({ ...settings.server, tls, credentials, onFailure: warn });
  registerMonitorRoutes(app, { monitor, scaler });
  registerLogRoutes(app, {
    cluster,
    failedWorkers,
    pools: () => pools.read(Date.now()),
    workers: async () => recorder.lastState?.workers ?? Promise.reject(new Refusal(503, "it has not read the cluster")),
  });
  registerFailedRoutes(app, { pools, queues, dryRun });
  if (tasks) tasks.registerRoutes(app, { scaler, pools });
  else app.all("/v1/*", () => Promise.reject(new Refusal(503, "this daemon is a dry run, and serves no tasks")));
  atEnd(() => app.close());
  // Local workers report their last tasks as they drain, so the server outlives them.
  atEnd(() => closeCluster(cluster, scaler, warn));
  return { pools, cluster, lease, scaler, tasks, app };
}
