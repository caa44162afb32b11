import type { SourceSettings, SourceWith } from "../../source.js";
import { prefixSetting } from "../kind.js";

export const settings = {
  "queues.prefix": prefixSetting("its `namespace` with the colon, up to version 6"),
} as const satisfies SourceSettings;

export type SidekiqSource = SourceWith<typeof settings>;
