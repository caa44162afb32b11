import { bullmq } from "./bullmq/kind.js";
import { celery } from "./celery/kind.js";
import type { RedisKind } from "./kind.js";
import { list } from "./list/kind.js";
import { rq } from "./rq/kind.js";
import { sidekiq } from "./sidekiq/kind.js";
import { stream } from "./stream/kind.js";

/** By the value of `queues.kind`. */
export const KINDS: Readonly<Record<string, RedisKind>> = {
  bullmq,
  celery,
  sidekiq,
  rq,
  stream,
  list,
};
