import { parseBoolean } from "../../../config/parsing/values.js";
import type { SourceSettings, SourceWith } from "../../source.js";

export const settings = {
  "queues.with-scheduler": {
    parse: parseBoolean,
    help: "`false` if the workers run without `--with-scheduler`, so that due jobs do not count",
  },
} as const satisfies SourceSettings;

export type RqSource = SourceWith<typeof settings>;
