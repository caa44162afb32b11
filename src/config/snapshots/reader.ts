import type { z } from "zod";
import { GATES, type Node, type Pool, type Snapshot, WORKER_STATES, type Worker } from "../../model/snapshot.js";
import { parseDuration } from "../../model/units.js";
import { policyOf } from "../../scaler/settings.js";
import * as field from "../parsing/fields.js";
import { mapping, optional } from "../parsing/fields.js";
import { unknownName } from "../parsing/nearest.js";
import { MEGABYTE } from "../parsing/text-file.js";
import { orInfinite, wholeNumber } from "../parsing/values.js";
import { type Located, readYamlFile, validated } from "../parsing/yaml-file.js";
import {
  checkBounds,
  MAX_NODES,
  MAX_POOLS,
  MAX_WORKERS,
  poolFields,
  resourcesOf,
  sizingOf,
} from "../pools/pool-fields.js";
import { loadSettings, type Settings, withOverrides } from "../settings/settings.js";
import type { Overrides } from "../settings/sources.js";
import { refuseOversizedPlan } from "./size.js";

const MAX_SNAPSHOT_BYTES = 64 * MEGABYTE;

const signedDuration = (text: string): number =>
  text.startsWith("-") ? -parseDuration(text.slice(1)) : parseDuration(text);

function parseExclusion(text: string): string | undefined {
  if (/^(false|)$/i.test(text)) return undefined;
  return /^true$/i.test(text) ? "the snapshot says so" : text;
}

const resourceFields = { cpu: optional(field.cpu), memory: optional(field.memory), gpu: optional(field.amount) };

const nodeSchema = mapping({
  id: field.name,
  name: optional(field.text),
  cpu: field.cpu,
  memory: field.memory,
  gpu: optional(field.amount),
  foreign: optional(mapping(resourceFields)),
  overhead: optional(mapping(resourceFields)),
  hasOtherJobs: optional(field.flag),
  group: optional(field.name),
  labels: optional(field.textByName),
  eligible: optional(field.flag),
  draining: optional(field.flag),
  drainEndsIn: optional(field.duration),
  maxWorkers: optional(field.count),
});

const poolSchema = mapping({
  name: field.name,
  ...poolFields,
  ...resourceFields,
  taskTime: optional(field.duration),
  allowedNodes: optional(field.list(field.name, MAX_NODES)),
  // Left out, a count is 0. Only `null` is unknown.
  ready: field.amount.nullable().default(0),
  inFlight: field.amount.nullable().default(0),
  unknown: optional(field.text),
  publishRate: optional(field.amount),
  peak: optional(field.amount),
  starvedFor: optional(field.duration),
  excluded: optional(field.scalar(parseExclusion)),
  probe: optional(field.flag),
  paused: optional(field.flag),
  pinned: optional(field.count),
  surge: optional(field.count),
  uneven: optional(field.flag),
  withheld: optional(field.amount),
  cap: optional(mapping({ workers: field.count, cause: optional(field.text), byCluster: optional(field.flag) })),
  saturatedAt: optional(field.amount),
  dueIn: optional(field.scalar(signedDuration)),
  oldestWait: optional(field.duration),
  arrivalRate: optional(field.amount),
  burstTasks: optional(field.amount),
  reaction: optional(field.duration),
}).superRefine(checkBounds);

const workerSchema = mapping({
  id: field.name,
  pool: field.name,
  node: optional(field.text),
  state: field.choice(WORKER_STATES),
  ...resourceFields,
  busyFor: optional(field.duration),
  drainingFor: optional(field.duration),
  onTurn: optional(field.flag),
  fixed: optional(field.flag),
  unkillable: optional(field.flag),
  retire: optional(field.text),
});

const blockedSchema = mapping({
  name: field.name,
  ...resourceFields,
  count: optional(field.scalar(wholeNumber(0, MAX_WORKERS))),
  allowedNodes: optional(field.list(field.name, MAX_NODES)),
  maxPerNode: optional(field.count),
  exceptPools: optional(field.list(field.name, MAX_POOLS)),
});

const formSchema = mapping({
  version: optional(field.formatVersion(1)),
  nodes: field.list(nodeSchema, MAX_NODES),
  pools: field.list(poolSchema, MAX_POOLS),
  workers: optional(field.list(workerSchema, MAX_WORKERS)),
  blocked: optional(field.list(blockedSchema, MAX_POOLS)),
  settings: optional(field.textByName),
  gate: optional(field.choice(GATES)),
  killBudget: optional(field.scalar(orInfinite("unlimited", signedDuration))),
});
type Form = z.output<typeof formSchema>;

function checkReferences({ nodes, pools, workers = [], blocked = [] }: Form, context: z.RefinementCtx): void {
  const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
  const distinct = <Key extends string>(list: string, key: Key, entries: Record<Key, string>[]): Set<string> => {
    const seen = new Set<string>();
    for (const [index, { [key]: name }] of entries.entries()) {
      if (seen.has(name)) refuse([list, index, key], `"${name}" appears twice`);
      seen.add(name);
    }
    return seen;
  };
  const nodeIds = distinct("nodes", "id", nodes);
  distinct("pools", "name", pools);
  distinct("workers", "id", workers);
  distinct("blocked", "name", blocked);
  for (const [index, pool] of pools.entries()) {
    if (pool.excluded !== undefined) continue;
    for (const key of ["cpu", "memory"] as const) {
      if (!pool[key]) refuse(["pools", index, key], pool[key] === 0 ? "must be more than 0" : "is missing");
    }
  }
  // Only the first, because finding the nearest name is slow.
  const astray = workers.findIndex(({ node, state }) => (node ? !nodeIds.has(node) : state !== "waiting"));
  if (astray >= 0) {
    const node = workers[astray]?.node;
    refuse(["workers", astray, "node"], node === undefined ? "is missing" : unknownName("node", node, [...nodeIds]));
  }
}

const snapshotSchema = formSchema.superRefine(checkReferences, { when: ({ issues }) => issues.length === 0 });

function nodeOf(form: Form["nodes"][number]): Node {
  const { id, name, labels = {}, draining = false, eligible = !draining, drainEndsIn, maxWorkers } = form;
  return {
    ...{ id, name, labels, eligible, draining, maxWorkers },
    capacity: resourcesOf(form),
    foreign: resourcesOf(form.foreign),
    overhead: form.overhead && resourcesOf(form.overhead),
    hasOtherJobs: form.hasOtherJobs,
    group: form.group,
    drainEndsInMs: drainEndsIn,
  };
}

function poolOf(form: Form["pools"][number]): Pool {
  const { name, allowedNodes, ready, withheld, unknown, excluded, probe, paused, pinned, saturatedAt, uneven } = form;
  const inFlight = form.inFlight === null ? null : Math.max(0, form.inFlight - (withheld ?? 0));
  return {
    ...{ name, allowedNodes, ready, inFlight, unknown, excluded, probe, paused, pinned, saturatedAt, uneven },
    ...sizingOf(form),
    withheld,
    cap: form.cap && { ...form.cap, cause: form.cap.cause ?? "its broker limits it" },
    shape: resourcesOf(form),
    interruptible: form.interruptible ?? true,
    publishRate: form.publishRate ?? 0,
    peak: form.peak ?? (ready ?? 0) + (inFlight ?? 0),
    starvedForMs: form.starvedFor ?? 0,
    surge: form.surge,
    dueInMs: form.dueIn,
    oldestWaitMs: form.oldestWait,
    arrivalRate: form.arrivalRate,
    burstTasks: form.burstTasks,
    reactionMs: form.reaction,
  };
}

function workerOf(form: NonNullable<Form["workers"]>[number], pools: ReadonlyMap<string, Pool>): Worker {
  const { id, pool, node = "", state, onTurn, fixed, unkillable, retire } = form;
  const usual = pools.get(pool)?.shape ?? resourcesOf();
  const shape = { cpu: form.cpu ?? usual.cpu, memoryMb: form.memory ?? usual.memoryMb, gpu: form.gpu ?? usual.gpu };
  return {
    id,
    pool,
    node,
    state,
    shape,
    busyForMs: form.busyFor,
    drainingForMs: form.drainingFor,
    onTurn,
    fixed,
    unkillable,
    retire,
  };
}

export interface SnapshotOptions {
  /** Used where the snapshot has no `settings` of its own. */
  readonly settings?: Settings | undefined;
  /** These win over the snapshot's. */
  readonly set?: Overrides | undefined;
}

function snapshotOf({ value: form, where }: Located<Form>, options: SnapshotOptions): Snapshot {
  const { settings = loadSettings(), set = {} } = options;
  let own: Settings;
  try {
    own = withOverrides(settings, form.settings ?? {}, "settings");
  } catch {
    // Naming the line costs a slow parse of the whole file, so it is done only for a message.
    own = withOverrides(settings, form.settings ?? {}, where(["settings"]));
  }
  const { scaler } = withOverrides(own, set, "--set");
  const pools = form.pools.map(poolOf);
  const yieldingTo = scaler.yieldTo === "none" ? undefined : form.blocked;
  const poolsByName = new Map(pools.map((pool) => [pool.name, pool]));
  return {
    nodes: form.nodes.map(nodeOf),
    pools,
    workers: (form.workers ?? []).map((worker) => workerOf(worker, poolsByName)),
    blocked: yieldingTo?.map(({ name, count = 1, allowedNodes, maxPerNode, exceptPools, ...size }) => ({
      ...{ name, count, allowedNodes, maxPerNode, exceptPools },
      shape: resourcesOf(size),
    })),
    policy: policyOf(scaler),
    gate: form.gate ?? "open",
    killBudgetMs: Number.isFinite(scaler.forceKillBudget) ? (form.killBudget ?? 0) : Number.POSITIVE_INFINITY,
  };
}

/** Reads a snapshot in JSON or YAML. Throws an `InputError` with a line for each problem. */
export function readSnapshotFile(file: string, options: SnapshotOptions = {}): Snapshot {
  const snapshot = snapshotOf(readYamlFile(file, snapshotSchema, MAX_SNAPSHOT_BYTES), options);
  refuseOversizedPlan(snapshot, file);
  return snapshot;
}

/** The inverse of `snapshotForm`. `source` names the value in messages. */
export function snapshotFromForm(form: unknown, source: string, options: SnapshotOptions = {}): Snapshot {
  return snapshotOf(
    validated(form, snapshotSchema, () => source),
    options,
  );
}
