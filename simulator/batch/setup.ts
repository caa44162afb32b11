import type { z } from "zod";
import { mapping, optional, scalar } from "../../src/config/parsing/fields.js";
import { between } from "../../src/config/parsing/values.js";
import { parsePercent } from "../../src/model/units.js";
import type { Rules } from "../../src/tasks/rules/model.js";
import type { TaskSettings } from "../../src/tasks/settings.js";

/** A scenario pool's `batch`, which makes the tasks that arrive at one instant the packages of one batch. */
export const batchField = mapping({
  /** This share of all attempts, drawn afresh for each, takes `slowdown` times as long. */
  stragglers: optional(mapping({ percent: scalar(between(0, 100, parsePercent)), slowdown: scalar(between(1, 1e6)) })),
});

export type BatchField = z.output<typeof batchField>;

export interface BatchSetup extends BatchField {
  readonly rules: Rules;
  readonly heartbeatIntervalMs: number;
  readonly seed: number;
}

export function batchSetup(field: BatchField, { tasks, speculation }: TaskSettings, seed: number): BatchSetup {
  const { deadlineMs, maxAttempts, heartbeatIntervalMs } = tasks;
  return { ...field, rules: { deadlineMs, maxAttempts, speculation }, heartbeatIntervalMs, seed };
}
