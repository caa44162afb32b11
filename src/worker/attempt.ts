import { messageOf } from "../model/problems.js";
import { LIMITS } from "../protocol/worker.js";
import { warn } from "./log.js";
import type { Handler, Task } from "./task.js";

/** The worker, not the task, is at fault: the task is handed back with no attempt used, and the worker ends. */
export class WorkerFault extends Error {
  override readonly name = "WorkerFault";
}

/** A `Task` as our own handlers see it. */
export interface Attempt extends Task {
  /** Only the embedded task service names attempts. */
  readonly attemptId?: string | undefined;
}

export type AttemptHandler = (attempt: Attempt) => ReturnType<Handler>;

export type Outcome =
  | { readonly kind: "done"; readonly result: Buffer }
  | { readonly kind: "failed"; readonly error: string }
  | { readonly kind: "fault"; readonly fault: WorkerFault }
  | { readonly kind: "aborted" };

export const RESULT_TOO_LARGE = `the result is larger than ${LIMITS.bytes / 1024 / 1024} MB`;

/** Never rejects. */
export async function runAttempt(handler: AttemptHandler, attempt: Attempt): Promise<Outcome> {
  try {
    const result = bytesOf(await handler(attempt));
    return attempt.signal.aborted ? { kind: "aborted" } : { kind: "done", result };
  } catch (error) {
    if (attempt.signal.aborted) return { kind: "aborted" };
    if (error instanceof WorkerFault) return { kind: "fault", fault: error };
    warn(`attempt ${attempt.attempt} at task ${attempt.id} failed: ${messageOf(error).split("\n", 1)[0]}`);
    return { kind: "failed", error: messageOf(error).slice(-LIMITS.errorLength) };
  }
}

function bytesOf(returned: unknown): Buffer {
  const result = returned ?? "";
  if (typeof result !== "string" && !(result instanceof Uint8Array)) {
    // Every task would fail this way, and each after its work was done.
    throw new WorkerFault(`a handler must return a string, bytes or nothing, not a value of type ${typeof result}`);
  }
  if (Buffer.byteLength(result) > LIMITS.bytes) throw new Error(RESULT_TOO_LARGE);
  return Buffer.from(result);
}
