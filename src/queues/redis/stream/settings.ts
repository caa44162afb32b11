import { parseName } from "../../../config/parsing/values.js";
import { parseDuration } from "../../../model/units.js";
import type { SourceSettings, SourceWith } from "../../source.js";
import { prefixSetting } from "../kind.js";

export const settings = {
  "queues.prefix": prefixSetting("what stands before the stream's name"),
  "queues.group": { parse: parseName, help: "the consumer group, where there are several" },
  "queues.claim-after": {
    parse: parseDuration,
    help: "the idle time after which workers claim another consumer's entries, if they do",
  },
} as const satisfies SourceSettings;

export type StreamSource = SourceWith<typeof settings>;
