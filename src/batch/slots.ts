import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { InputError } from "../model/problems.js";
import { LIMITS } from "../protocol/worker.js";
import { createApp } from "../server/app.js";
import { WorkerCredentials } from "../server/credentials.js";
import { registerEffectRoutes } from "../server/routes/effects.js";
import { type Assignment, exchange, heartbeat, type Outcome } from "../tasks/dispatch.js";
import type { Batch } from "../tasks/rules/batch.js";
import type { WorkerIdentity } from "../tasks/rules/model.js";
import type { TaskService } from "../tasks/service.js";
import type { MasterSession } from "../tasks/session.js";
import { taskVariables } from "../worker/environment.js";
import type { InputFile } from "./input-file.js";
import type { Launcher } from "./launcher.js";

const NODE = "local";

/** The command cannot be started, as when its name is misspelt. */
export class CannotStart extends InputError {}

export interface SlotParts {
  readonly service: TaskService;
  readonly session: MasterSession;
  readonly batch: Batch;
  readonly launcher: Launcher;
  /** Unset for a range, whose payloads are the packages themselves. */
  readonly input: InputFile | undefined;
  /** Ends the slots. They abort it themselves when the batch has ended, or with the error that stops it. */
  readonly stop: AbortController;
}

export const ENDED = Symbol("the batch has ended");

/** The workers of `batch run`: loops that speak the worker protocol to the service in this process. */
export async function runSlots(count: number, parts: SlotParts): Promise<void> {
  const { service, batch, stop, launcher } = parts;
  const credentials = new WorkerCredentials(randomBytes(32));
  const app = createApp({ host: "127.0.0.1", credentials });
  registerEffectRoutes(app, { tasks: service });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  setMaxListeners(0, stop.signal);
  stop.signal.addEventListener("abort", () => launcher.close());
  const slots = Array.from({ length: count }, (_, index) => {
    const worker = { id: `slot-${index + 1}`, queue: batch.record.queue, node: NODE };
    const token = credentials.issue({ ...worker, pool: batch.record.pool });
    const env = { POOLWRIGHT_URL: url, POOLWRIGHT_URLS: url, POOLWRIGHT_TOKEN: token, POOLWRIGHT_WORKER_ID: worker.id };
    return runSlot(worker, env, parts).catch((error) => stop.abort(error));
  });
  await Promise.all(slots);
  await app.close();
  if (stop.signal.reason !== ENDED) throw stop.signal.reason;
}

async function runSlot(worker: WorkerIdentity, env: Record<string, string>, parts: SlotParts): Promise<void> {
  const { session, batch, stop } = parts;
  let reports: Outcome[] = [];
  for (let round = 0; !stop.signal.aborted; round++) {
    const request = { worker, requestId: String(round), reports, max: 1, waitMs: LIMITS.waitMs };
    const [task] = (await exchange(session, request, stop.signal)).tasks;
    if (batch.state !== "running") stop.abort(ENDED);
    reports = task && !stop.signal.aborted ? await attempt(worker, env, task, parts) : [];
  }
}

/** Gives the report, of which an aborted attempt has none. */
async function attempt(
  worker: WorkerIdentity,
  env: Record<string, string>,
  { attemptId, key, number, attempt, payload }: Assignment,
  parts: SlotParts,
): Promise<Outcome[]> {
  const { launcher, input, batch, stop } = parts;
  const over = new AbortController();
  sendHeartbeats(worker, attemptId, over.signal, parts).catch((error) => stop.abort(error));
  const ending = await launcher.launch({
    attemptId,
    input: input ? { extents: JSON.parse(payload.toString()) } : { bytes: payload },
    env: { ...env, ...taskVariables({ id: String(number), key, attempt, attemptId, batch: batch.record.id }) },
  });
  over.abort(ENDED);
  input?.checkUnchanged();
  if (ending.outcome === "aborted") return [];
  if (ending.outcome === "done") return [{ attemptId, outcome: "done", result: ending.result }];
  if (ending.outcome === "failed") return [{ attemptId, outcome: "failed", error: ending.error }];
  throw ending.outcome === "cannot-start" ? new CannotStart(ending.error) : new Error(ending.error);
}

async function sendHeartbeats(
  { id }: WorkerIdentity,
  attemptId: string,
  over: AbortSignal,
  parts: SlotParts,
): Promise<void> {
  while (!over.aborted) {
    const { abort } = await heartbeat(parts.session, id, [attemptId], over);
    if (abort.length > 0) return parts.launcher.abort(attemptId);
  }
}
