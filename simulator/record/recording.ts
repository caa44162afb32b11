import type { PoolSample, PoolSetup } from "../../src/journal/history.js";
import { entriesSince, type JournalReader } from "../../src/journal/query.js";
import { formatDuration } from "../../src/model/format.js";
import { InputError } from "../../src/model/problems.js";
import { canHost } from "../../src/planner/policy/can-host.js";
import type { ScalerSettings } from "../../src/scaler/settings.js";
import { LAG_MS } from "../ports/queues.js";
import { type Flow, flowOf, type Reading } from "./flow.js";
import { type LoadRow, loadRows } from "./load.js";
import { type NodePeriod, NodeTimeline, wantedLabels } from "./nodes.js";
import { type RecordedJobs, recordedJobs } from "./other-jobs.js";
import { linkedGroups, ownerOfLoad, sharingNote, sumOfReadings } from "./shared-queues.js";

/** Samples further apart than this, and than a few iterations, have a stopped daemon or a dead queue between them. */
const MIN_GAP_MS = 5 * 60_000;

export interface RecordedPool extends PoolSetup {
  /** The one that it serves in the scenario, where that matters. */
  readonly queue: string | undefined;
  /** Both as last learned. */
  readonly startupMs: number;
  readonly taskTimeMs: number;
}

/** A stretch of history, in a scenario's terms. Times are wall times. */
export interface Recording {
  /** When the first task arrived. */
  readonly fromMs: number;
  readonly untilMs: number;
  readonly nodes: readonly NodePeriod[];
  readonly pools: readonly RecordedPool[];
  readonly load: readonly LoadRow[];
  readonly otherJobs: RecordedJobs;
  /** Some queue's figures came so late that the simulator's lagging view is nearer to them than its exact one. */
  readonly lagging: boolean;
  readonly settings: ScalerSettings;
  /** Where a replay may differ from what happened. */
  readonly notes: readonly string[];
}

interface PoolReadings {
  readonly setup: PoolSetup;
  last: PoolSample;
  readonly readings: Reading[];
}

export async function record(read: JournalReader, sinceMs: number): Promise<Recording> {
  const otherJobs = await recordedJobs(entriesSince(read, "otherJobs", sinceMs));
  const timeline = new NodeTimeline(otherJobs.instances);
  const setups = new Map<string, PoolSetup>();
  let settings: ScalerSettings | undefined;
  for await (const entry of entriesSince(read, "setups", sinceMs)) {
    timeline.add(entry);
    settings = entry.value.settings;
    // While its worker.yml is invalid, a pool has no shape.
    for (const pool of entry.value.pools) if (pool.shape.cpu > 0) setups.set(pool.name, pool);
  }
  const { series, neverRead, untilMs } = await readSeries(read, sinceMs, setups);
  if (!settings || untilMs === undefined) throw new InputError("the history has nothing of that time");

  const gapMs = Math.max(MIN_GAP_MS, 3 * settings.intervalMs);
  const finalNodes = timeline.periods(untilMs, [...setups.values()]);
  const { names, labels } = settings.nodes;
  const isFiltered = names.length + Object.keys(labels).length > 0;
  const notes = isFiltered ? ["Only the nodes that cluster.nodes selected are recorded."] : [];
  for (const name of neverRead) {
    const cause = setups.has(name) ? "its queue could not be read" : "it had no valid worker.yml or template";
    notes.push(`Pool ${name} is left out: ${cause}.`);
  }
  const flows = new Map<string, Flow>();
  const pools: RecordedPool[] = [];
  const groups = linkedGroups(series);
  for (const group of groups) {
    const kept = group.filter(({ setup }) => {
      const obstacle = obstacleTo(setup, finalNodes);
      if (obstacle) notes.push(`Pool ${setup.name} is left out: ${obstacle}.`);
      return !obstacle;
    });
    const owner = ownerOfLoad(kept);
    if (!owner) continue;
    const readings = sumOfReadings(group.map((pool) => pool.readings));
    const flow = flowOf(readings, Math.max(1, owner.last.taskTimeMs), gapMs);
    flows.set(owner.setup.name, flow);
    notes.push(...caveatsOf(flow).map((caveat) => `Pool ${owner.setup.name} ${caveat}.`));
    if (group.length > 1) notes.push(sharingNote(group, owner));
    // Where none is shared, the names of the queues make no difference.
    const queue = groups.length < series.length ? owner.setup.queues?.[0] : undefined;
    for (const { setup, last } of kept) {
      pools.push({ ...setup, queue, startupMs: last.startupMs, taskTimeMs: last.taskTimeMs });
    }
  }
  const load = loadRows(flows);
  const fromMs = load[0]?.fromMs;
  if (fromMs === undefined) throw new InputError(["the history has no task in that time", ...notes].join("\n"));
  const lagging = series.some(({ last }) => (last.lagMs ?? 0) >= LAG_MS / 2);
  notes.push(...otherJobs.notes);
  const nodes = timeline.periods(fromMs, pools);
  return { fromMs, untilMs, nodes, pools, load, otherJobs, lagging, settings, notes };
}

/** Why a replay could never finish the pool's tasks. */
function obstacleTo(setup: PoolSetup, nodes: readonly NodePeriod[]): string | undefined {
  if (setup.max === 0) return "its max is 0";
  const fits = nodes.some(({ node }) => canHost(node, { ...setup, nodeLabels: wantedLabels(setup) }));
  return fits ? undefined : "no node fits its worker";
}

async function readSeries(read: JournalReader, sinceMs: number, setups: ReadonlyMap<string, PoolSetup>) {
  const series = new Map<string, PoolReadings>();
  const names = new Set<string>();
  let untilMs: number | undefined;
  for await (const { atMs, value: pools } of entriesSince(read, "samples", sinceMs)) {
    // After the clock was set back, samples count again once they have caught up.
    if (atMs < sinceMs || atMs <= (untilMs ?? -1)) continue;
    untilMs = atMs;
    for (const sample of pools) {
      const { name, ready, inFlight, published, completed, lagMs, workers, starting } = sample;
      names.add(name);
      const setup = setups.get(name);
      if (!setup || ready === null) continue;
      const ofPool = series.get(name) ?? { setup, last: sample, readings: [] };
      series.set(name, ofPool);
      ofPool.last = sample;
      const slots = (workers - starting) * setup.concurrency;
      ofPool.readings.push({ atMs, ready, inFlight, published, completed, lagMs, slots });
    }
  }
  return { series: [...series.values()], neverRead: [...names].filter((name) => !series.has(name)), untilMs };
}

function caveatsOf({ points, evidence, hidden, taskTimeMs }: Flow): string[] {
  if (points.at(-1)?.arrived === 0) return [];
  const taskTime = formatDuration(taskTimeMs);
  const gaps = points.filter(({ seenMs }, index) => index > 0 && seenMs === 0).length;
  return [
    evidence === "drains" && `has no counters; its task time of ${taskTime} is how fast its backlogs fell`,
    evidence === "guess" && `showed no task time; ${taskTime} is the scaler's guess, which taskTime in worker.yml sets`,
    hidden && "hides its running tasks, so those that never waited may be missing",
    gaps > 0 && `was not seen for a while (${gaps} times); what arrived then is spread evenly`,
  ].filter((caveat) => caveat !== false);
}
