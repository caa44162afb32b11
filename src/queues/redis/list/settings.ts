import type { SourceSettings, SourceWith } from "../../source.js";
import { prefixSetting } from "../kind.js";

export const settings = {
  "queues.prefix": prefixSetting("what stands before the list's name"),
} as const satisfies SourceSettings;

export type ListSource = SourceWith<typeof settings>;
