import type { Speculation } from "./rules/model.js";

/** The settings that the task service depends on. */
export interface TaskSettings {
  readonly tasks: {
    /** For a batch's packages. Other tasks have `maxDurationMs`. */
    readonly deadlineMs: number;
    readonly maxDurationMs: number;
    readonly maxAttempts: number;
    readonly heartbeatIntervalMs: number;
    /** How long finished batches and tasks are kept. */
    readonly retentionMs: number;
  };
  readonly speculation: Speculation;
}

/** What the service needs to know of a pool. */
export interface TaskPool {
  readonly name: string;
  readonly queue: string;
  readonly deadlineMs?: number | undefined;
}
