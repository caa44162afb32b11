import { parseName, parseToken } from "../../config/parsing/values.js";
import { parseDuration } from "../../model/units.js";
import { urlSetting } from "../address.js";
import type { SourceSettings, SourceWith } from "../source.js";

const queryFor = (what: string) => ({ parse: parseName, help: `PromQL for ${what}` });

export const settings = {
  "queues.url": urlSetting("the server, with user and password"),
  "queues.token": { parse: parseToken, help: "a bearer token", isConnection: true },
  "queues.query": { ...queryFor("the ready tasks"), isRequired: true },
  "queues.in-flight-query": queryFor("the tasks that workers hold"),
  "queues.oldest-query": queryFor("the age of the oldest ready task, in seconds"),
  "queues.published-query": queryFor("the running total of published tasks"),
  "queues.completed-query": queryFor("the running total of completed tasks"),
  "queues.failed-query": queryFor("the tasks that have failed for good"),
  "queues.max-workers-query": queryFor("the most workers that can get tasks, such as a topic's partitions"),
  "queues.label": { parse: parseName, help: "the label that names a queue, where it is not `queue`" },
  "queues.scrape-interval": { parse: parseDuration, help: "how old the figures may be, where that is not `1m`" },
} as const satisfies SourceSettings;

export type PrometheusSource = SourceWith<typeof settings>;
