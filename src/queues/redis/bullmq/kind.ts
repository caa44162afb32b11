import type { RedisKind } from "../kind.js";
import { type BullMqSource, prefixOf, settings } from "./settings.js";

export const bullmq: RedisKind<BullMqSource> = {
  settings,
  namespace: prefixOf,
  redelivers: () => true,
  load: () => import("./layout.js"),
};
