import type { RedisKind } from "../kind.js";
import { type SidekiqSource, settings } from "./settings.js";

export const sidekiq: RedisKind<SidekiqSource> = {
  settings,
  namespace: ({ prefix = "" }) => prefix,
  // A worker removes a job from Redis as it takes it.
  redelivers: () => false,
  load: () => import("./layout.js"),
};
