import { embedded } from "./embedded/source.js";
import { http } from "./http/source.js";
import { nats } from "./nats/source.js";
import { postgres } from "./postgres/source.js";
import { prometheus } from "./prometheus/source.js";
import { rabbitmq } from "./rabbitmq/source.js";
import { redis } from "./redis/source.js";
import type { SourceType } from "./source.js";
import { sqs } from "./sqs/source.js";

/** By the value of `queues.type`. The first is the default. */
export const SOURCES: Readonly<Record<string, SourceType>> = {
  embedded,
  rabbitmq,
  redis,
  postgres,
  nats,
  sqs,
  prometheus,
  http,
};
