import type { RedisKind } from "../kind.js";
import { type RqSource, settings } from "./settings.js";

export const rq: RedisKind<RqSource> = {
  settings,
  // A killed worker's job fails, unless it has retries left.
  redelivers: () => false,
  load: () => import("./layout.js"),
};
