import type { FastifyInstance } from "fastify";
import type { PoolsFolder } from "../config/pools/pools-folder.js";
import type { Settings } from "../config/settings/settings.js";
import { InputError } from "../model/problems.js";
import type { Lease } from "../ports/lease.js";
import type { Scaler } from "../scaler/api.js";
import { registerTaskRoutes } from "../server/routes/tasks.js";
import { startHousekeeping } from "../tasks/housekeeping.js";
import { TaskService } from "../tasks/service.js";
import type { TaskEvent } from "../tasks/session.js";
import { openStore } from "../tasks/store/open.js";
import type { Log } from "./log.js";

/** The embedded task service, as the daemon runs it. */
export interface Tasks {
  readonly service: TaskService;
  /** For a leader at its start. Rejects only with an `InputError`, for a store of a newer version. */
  open(): Promise<void>;
  registerRoutes(app: FastifyInstance, parts: { readonly scaler: Scaler; readonly pools: PoolsFolder }): void;
  configure(settings: Settings): void;
  close(): Promise<void>;
}

function logTaskEvent(log: Log, event: TaskEvent): void {
  if (event.type === "warning") log.warn({ event: event.type }, event.message);
  if (event.type === "task-failed") {
    const { pool, batch, number, error } = event;
    log.warn({ event: event.type, pool, batch }, `task ${number} of ${pool} has failed: ${error}`);
  }
  if (event.type === "batch-ended") {
    const { id, state } = event.progress;
    log.info({ event: event.type, batch: id }, `batch ${id} is ${state}`);
  }
}

export async function startTasks(
  settings: Settings,
  lease: Lease,
  log: Log,
  nodeNameOf: (id: string) => string | undefined,
): Promise<Tasks> {
  const service = new TaskService({
    store: await openStore(settings.tasks.store),
    settings,
    lease,
    nodeNameOf,
    onEvent: (event) => logTaskEvent(log, event),
  });
  const stopHousekeeping = startHousekeeping(service);
  return {
    service,
    async open() {
      await service.session().catch((error) => {
        if (error instanceof InputError) throw error;
      });
    },
    registerRoutes: (app, { scaler, pools }) =>
      registerTaskRoutes(app, { tasks: service, pools, hasPill: (id) => scaler.hasPill(id) }),
    configure: (next) => service.configure(next),
    close() {
      stopHousekeeping();
      return service.close();
    },
  };
}
