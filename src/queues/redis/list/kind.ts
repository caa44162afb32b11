import type { RedisKind } from "../kind.js";
import { type ListSource, settings } from "./settings.js";

export const list: RedisKind<ListSource> = {
  settings,
  namespace: ({ prefix = "" }) => prefix,
  redelivers: () => false,
  load: () => import("./layout.js"),
};
