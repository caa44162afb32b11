import type { RedisKind } from "../kind.js";
import { type StreamSource, settings } from "./settings.js";

export const stream: RedisKind<StreamSource> = {
  settings,
  namespace: ({ prefix = "", group }) => [prefix, group],
  redelivers: ({ claimAfter }) => claimAfter !== undefined,
  load: () => import("./layout.js"),
};
