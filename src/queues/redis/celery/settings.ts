import { listOf, parseText, parseTimeout, wholeNumber } from "../../../config/parsing/values.js";
import { CELERY_SETTINGS } from "../../celery.js";
import type { SourceSettings, SourceWith } from "../../source.js";
import { prefixSetting } from "../kind.js";

/** Celery's own. */
export const DEFAULTS = { prioritySteps: [0, 3, 6, 9], separator: "\x06\x16", visibilityTimeoutMs: 3_600_000 };

export const settings = {
  ...CELERY_SETTINGS,
  "queues.prefix": prefixSetting("its `global_keyprefix`"),
  "queues.priority-steps": {
    parse: listOf(wholeNumber(0, 255)),
    help: "its `priority_steps`, where they are not `0, 3, 6, 9`",
    isList: true,
  },
  "queues.separator": { parse: parseText, help: "its `sep`, which stands between a queue's name and a priority" },
  "queues.visibility-timeout": { parse: parseTimeout, help: "its `visibility_timeout`, where that is not `1h`" },
} as const satisfies SourceSettings;

export type CelerySource = SourceWith<typeof settings>;
