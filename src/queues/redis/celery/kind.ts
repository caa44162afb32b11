import { isCeleryAckingEarly } from "../../celery.js";
import type { RedisKind } from "../kind.js";
import { type CelerySource, settings } from "./settings.js";

export const celery: RedisKind<CelerySource> = {
  settings,
  namespace: ({ prefix = "" }) => prefix,
  redelivers: (source) => !isCeleryAckingEarly(source),
  load: () => import("./layout.js"),
};
