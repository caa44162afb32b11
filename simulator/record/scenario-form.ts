import { Document, visit } from "yaml";
import { formatDuration } from "../../src/model/format.js";
import { groupOf } from "../../src/model/node-group.js";
import { DEFAULT_SIZING, type Labels } from "../../src/model/snapshot.js";
import { scalingProperties } from "../scaling-properties.js";
import { jobEvents, priorityForms } from "./job-events.js";
import type { LoadRow } from "./load.js";
import { type NodePeriod, wantedLabels } from "./nodes.js";
import type { RecordedPool, Recording } from "./recording.js";
import { resourcesForm, seconds } from "./value-forms.js";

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

function poolForm(pool: RecordedPool, priority: number | undefined) {
  const changed = (["concurrency", "min", "max", "maxPerNode", "weight"] as const).filter(
    (key) => pool[key] !== DEFAULT_SIZING[key],
  );
  return {
    ...resourcesForm(pool.shape),
    queue: pool.queue && [pool.queue],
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
