import type { SourceSettings, SourceWith } from "../../source.js";
import { prefixSetting } from "../kind.js";

export const settings = {
  "queues.prefix": prefixSetting("its `prefix`, where that is not `bull`"),
} as const satisfies SourceSettings;

export type BullMqSource = SourceWith<typeof settings>;

export const prefixOf = ({ prefix }: BullMqSource): string => prefix ?? "bull";
