import type { z } from "zod";
import * as field from "../../src/config/parsing/fields.js";
import { mapping, optional } from "../../src/config/parsing/fields.js";
import { between, positive, wholeNumber } from "../../src/config/parsing/values.js";
import { checkBounds, checkShape, MAX_NODES, MAX_POOLS, poolFields } from "../../src/config/pools/pool-fields.js";
import { InputError } from "../../src/model/problems.js";
import { DURATION_UNITS_MS, parseCpu, parseDuration, parseMemory } from "../../src/model/units.js";
import { batchField } from "../batch/setup.js";
import { MAX_ROWS, MAX_TASKS, MAX_TIME_MS, TOO_LATE } from "./limits.js";
import { VIEWS } from "./scenario.js";

function parseTime(text: string): number {
  const ms = parseDuration(text);
  if (ms > MAX_TIME_MS) throw new InputError(`${text} ${TOO_LATE}`);
  return Math.round(ms);
}

const time = field.scalar(parseTime);
const span = field.scalar(positive(parseTime));

const nodeGroup = mapping({
  name: field.name,
  count: optional(field.scalar(wholeNumber(0, MAX_NODES))),
  cpu: field.scalar(positive(parseCpu)),
  memory: field.scalar(positive(parseMemory)),
  gpu: optional(field.count),
  labels: optional(field.textByName),
  foreign: optional(mapping({ cpu: optional(field.cpu), memory: optional(field.memory), gpu: optional(field.count) })),
  slowdown: optional(field.scalar(between(1, 1000))),
});

const heading = optional(field.name);
const traceColumns = mapping({
  ...{ arrival: heading, pool: heading, duration: heading, start: heading, end: heading },
  unit: optional(field.choice([...DURATION_UNITS_MS.keys()]).transform((unit) => DURATION_UNITS_MS.get(unit))),
});

/** Which keys go together is checked in `load-rows.ts`, where the messages can be plainer than a union's. */
const loadRow = mapping({
  trace: optional(field.name),
  columns: optional(traceColumns),
  pool: optional(field.name),
  at: optional(time),
  from: optional(time),
  until: optional(time),
  tasks: optional(field.scalar(wholeNumber(0, MAX_TASKS))),
  rate: optional(field.amount),
  duration: optional(span),
  cv: optional(field.scalar(between(0, 10))),
});

const otherJob = mapping({
  name: field.name,
  cpu: field.scalar(positive(parseCpu)),
  memory: field.scalar(positive(parseMemory)),
  gpu: optional(field.count),
  count: optional(field.scalar(wholeNumber(1, MAX_NODES))),
  nodes: optional(field.textByName),
  maxPerNode: optional(field.scalar(wholeNumber(1, MAX_NODES))),
  priority: optional(field.count),
  type: optional(field.choice(["service", "batch"])),
  runsFor: optional(span),
  returnsAfter: optional(span),
});

const event = mapping({
  at: time,
  addNodes: optional(nodeGroup),
  removeNode: optional(field.name),
  drainNode: optional(field.name),
  otherJob: optional(otherJob),
  crash: optional(mapping({ pool: field.name, workers: optional(field.count) })),
});

const cap = mapping({
  tasks: optional(field.scalar(wholeNumber(1, MAX_TASKS))),
  perSecond: optional(field.scalar(between(0.001, MAX_TASKS))),
  hidden: optional(field.flag),
}).refine(({ tasks, perSecond }) => (tasks ?? perSecond) !== undefined, "needs tasks or perSecond");

export const poolKeys = mapping({
  ...poolFields,
  startup: optional(time),
  batch: optional(batchField),
  cap: optional(cap),
});
const pool = poolKeys.superRefine(checkBounds).superRefine(checkShape);

export const scenarioSchema = mapping({
  version: optional(field.formatVersion(1)),
  description: optional(field.text),
  notes: optional(field.list(field.text, MAX_ROWS)),
  nodes: field.list(nodeGroup, MAX_NODES),
  pools: optional(field.named(pool, MAX_POOLS)),
  load: field.list(loadRow, MAX_ROWS),
  events: optional(field.list(event, MAX_ROWS)),
  databases: optional(
    field.list(
      mapping({ pools: field.list(field.name, MAX_POOLS), capacity: field.scalar(between(1, MAX_TASKS)) }),
      MAX_POOLS,
    ),
  ),
  crashes: optional(
    field.list(mapping({ pool: field.name, meanLife: span, from: optional(time), until: optional(time) }), MAX_POOLS),
  ),
  view: optional(field.choice(VIEWS)),
  settings: optional(field.textByName),
});

export type ScenarioFields = z.output<typeof scenarioSchema>;
export type NodeGroup = z.output<typeof nodeGroup>;
export type OtherJobFields = z.output<typeof otherJob>;
export type LoadRow = z.output<typeof loadRow>;
