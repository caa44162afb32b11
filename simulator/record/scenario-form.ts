import { Document, visit } from "yaml";
import { formatDuration } from "../../src/model/format.js";
import { groupOf } from "../../src/model/node-group.js";
import type { Resources } from "../../src/model/resources.js";
import { DEFAULT_SIZING, type Labels } from "../../src/model/snapshot.js";
import { scalingProperties } from "../scaling-properties.js";
import { DEFAULT_PRIORITY } from "../scenario/scenario.js";
import type { LoadRow } from "./load.js";
import { jobLabels, type NodePeriod, wantedLabels } from "./nodes.js";
import { nodeSetOf, type RecordedJobs } from "./other-jobs.js";
import type { RecordedPool, Recording } from "./recording.js";

/** The highest that a pool's `priority` takes. */
const MAX_PRIORITY = 32_766;

const seconds = (ms: number): string => `${Math.round(ms) / 1000}s`;
const someLabels = (labels: Labels): Labels | undefined => (Object.keys(labels).length > 0 ? labels : undefined);

/** A recording as a scenario file holds it. What is `undefined` is left out. */
export function scenarioForm(recording: Recording): object {
  const { fromMs, untilMs, pools, load, lagging, settings, notes } = recording;
  const { nodes, nodeEvents } = clusterForm(recording);
  const priorities = priorityForms(recording.otherJobs);
  const events = [...nodeEvents, ...jobEvents(recording, priorities.ofJob)]
    .sort((a, b) => a.atMs - b.atMs)
    .map(({ atMs, ...event }) => ({ at: seconds(atMs - fromMs), ...event }));
  return {
    version: 1,
    description: `${formatDuration(untilMs - fromMs)} of load, recorded from ${new Date(fromMs).toISOString()}`,
    notes: notes.length > 0 ? notes : undefined,
    settings: scalingProperties(settings),
    view: lagging ? "rabbitmq" : undefined,
    nodes,
    pools: Object.fromEntries(pools.map((pool) => [pool.name, poolForm(pool, priorities.ofPool(pool.name))])),
    events: events.length > 0 ? events : undefined,
    load: load.map((row) => rowForm(row, fromMs)),
  };
}

/** One line for each node group, pool, event and row. */
export function scenarioYaml(recording: Recording): string {
  const document = new Document(scenarioForm(recording), { aliasDuplicateObjects: false });
  visit(document, {
    Map(_, map, ancestors) {
      map.flow = ancestors.length > 3;
    },
  });
  return document.toString({ lineWidth: 0 });
}

function resourcesForm({ cpu, memoryMb, gpu }: Resources) {
  return { cpu: Number(cpu.toFixed(6)), memory: `${Number(memoryMb.toFixed(3))}MB`, gpu: Math.round(gpu) || undefined };
}

function nodeForm({ node }: NodePeriod) {
  const { capacity, foreign, labels } = node;
  const shared = foreign.cpu + foreign.memoryMb + foreign.gpu > 0;
  return {
    name: groupOf(node),
    ...resourcesForm(capacity),
    foreign: shared ? resourcesForm(foreign) : undefined,
    labels: someLabels(labels),
  };
}

function clusterForm({ nodes: periods, fromMs: originMs }: Recording) {
  const cores = new Map<string, number>();
  for (const { node } of periods) cores.set(groupOf(node), (cores.get(groupOf(node)) ?? 0) + node.capacity.cpu);
  const coresOf = ({ node }: NodePeriod): number => cores.get(groupOf(node)) ?? 0;
  // The largest group comes first, because that is the one which `nodes=+2` and `size` take by default.
  const initial = periods.filter(({ fromMs }) => fromMs <= originMs).sort((a, b) => coresOf(b) - coresOf(a));
  const rows = new Map<string, NodePeriod[]>();
  for (const period of initial) {
    const key = JSON.stringify(nodeForm(period));
    rows.set(key, [...(rows.get(key) ?? []), period]);
  }
  // The simulator numbers each group's nodes in this order.
  const numbered = [...[...rows.values()].flat(), ...periods.filter(({ fromMs }) => fromMs > originMs)];
  const counts = new Map<string, number>();
  const nodeEvents = numbered.flatMap((period) => {
    const group = groupOf(period.node);
    const number = (counts.get(group) ?? 0) + 1;
    counts.set(group, number);
    return [
      ...(period.fromMs > originMs ? [{ atMs: period.fromMs, addNodes: nodeForm(period) }] : []),
      ...(period.end ? [{ atMs: period.end.atMs, [period.end.how]: `${group}-${number}` }] : []),
    ];
  });
  return {
    nodes: Array.from(rows.values(), (alike) => {
      const { name, ...node } = nodeForm(alike[0] as NodePeriod);
      return { name, count: alike.length, ...node };
    }),
    nodeEvents,
  };
}

/** Only their order matters, so priorities on a scale that a scenario does not take become their ranks. */
function priorityForms({ instances, priorities }: RecordedJobs) {
  const all = [...new Set([...priorities.values(), ...instances.map(({ job }) => job.priority)])].sort((a, b) => a - b);
  const areKept = all.every((priority) => priority >= 1 && priority <= MAX_PRIORITY);
  const ofJob = (priority: number): number => (areKept ? priority : all.indexOf(priority) + 1);
  const ofPool = (name: string): number | undefined => {
    const priority = instances.length > 0 ? priorities.get(name) : undefined;
    return priority === undefined || ofJob(priority) === DEFAULT_PRIORITY ? undefined : ofJob(priority);
  };
  return { ofJob, ofPool };
}

/** Instances that differ in nothing share an event. One that ran before time 0 runs for what was left of its time. */
function jobEvents({ otherJobs: { instances }, fromMs }: Recording, priorityOf: (priority: number) => number) {
  const labels = jobLabels(instances);
  const events = new Map<string, { atMs: number; otherJob: { count: number } }>();
  for (const { job, blockedAtMs, placed, endedAtMs } of instances) {
    if (endedAtMs !== undefined && endedAtMs <= fromMs) continue;
    const { cpu, memoryMb, gpu } = job.shape;
    const label = labels.get(nodeSetOf(job))?.label;
    const atMs = Math.max(fromMs, blockedAtMs);
    const form = {
      name: job.name,
      ...resourcesForm({ cpu: Math.max(0.001, cpu), memoryMb: Math.max(1, memoryMb), gpu }),
      nodes: label && { [label]: "yes" },
      maxPerNode: job.maxPerNode,
      priority: priorityOf(job.priority),
      type: job.isService ? undefined : "batch",
      runsFor: endedAtMs && seconds(Math.max(1, endedAtMs - Math.max(fromMs, placed?.atMs ?? 0))),
    };
    const key = JSON.stringify([atMs, form]);
    events.set(key, { atMs, otherJob: { ...form, count: (events.get(key)?.otherJob.count ?? 0) + 1 } });
  }
  return events.values();
}

function poolForm(pool: RecordedPool, priority: number | undefined) {
  const changed = (["concurrency", "min", "max", "maxPerNode", "weight"] as const).filter(
    (key) => pool[key] !== DEFAULT_SIZING[key],
  );
  return {
    ...resourcesForm(pool.shape),
    nodes: someLabels(wantedLabels(pool)),
    ...Object.fromEntries(changed.map((key) => [key, pool[key]])),
    interruptible: pool.interruptible && undefined,
    maxWait: pool.maxWaitMs && seconds(pool.maxWaitMs),
    spare: pool.spare,
    team: pool.team,
    priority,
    startup: seconds(pool.startupMs),
    taskTime: seconds(Math.max(1, pool.taskTimeMs)),
  };
}

function rowForm({ pool, fromMs, untilMs, tasks, durationMs }: LoadRow, originMs: number) {
  const [from, until] = [seconds(fromMs - originMs), seconds(untilMs - originMs)];
  return {
    pool,
    ...(from === until ? { at: from } : { from, until }),
    tasks,
    duration: seconds(Math.max(1, durationMs)),
  };
}
