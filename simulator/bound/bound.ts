import { createRequire } from "node:module";
import type { Highs } from "highs";
import { canHost, mostPerNode, usableRoom } from "../../src/planner/policy/can-host.js";
import { allNodes, type Scenario, type ScenarioNode } from "../scenario/scenario.js";
import { linkedPools } from "../scenario/shared-queues.js";
import { listFillings } from "./fillings.js";
import { linearProgram, type NodeKind, type Period } from "./program.js";

/** These keep the program small. Each only ever lowers the bound, so it stays true. */
const MAX_STEPS = 24;
const MAX_VARIABLES = 40_000;

export interface Bound {
  /** Seconds. */
  readonly makespan: number;
  /** Some node had too many fillings to list, and was taken to hold fractions of workers. */
  readonly fractional: boolean;
}

let solver: Promise<Highs> | undefined;

/**
 * A makespan that no strategy can beat: each node spends its time in any mix of its fillings, switching for free,
 * and no work is done before it has arrived and its pool's first worker can be up.
 */
export async function makespanBound(scenario: Scenario): Promise<Bound> {
  // The package's types describe its CommonJS build.
  solver ??= (createRequire(import.meta.url)("highs") as () => Promise<Highs>)();
  const highs = await solver;
  const { releaseMs, latestEndMs } = releases(scenario);
  const kindCount = new Set(allNodes(scenario).map(kindKey)).size;
  const affordable = Math.floor(MAX_VARIABLES / (2 * kindCount * scenario.pools.length));
  const steps = Math.max(2, Math.min(MAX_STEPS, affordable));
  const startsMs = periodStarts(scenario, releaseMs, steps);
  const kinds = nodeKinds(scenario, startsMs.length);
  const solve = (untilMs: number): number => {
    const program = linearProgram(
      periods(scenario, kinds, releaseMs, startsMs, untilMs),
      scenario.pools,
      scenario.databases,
    );
    const { Status, ObjectiveValue } = highs.solve(program);
    return Status === "Optimal" ? (startsMs.at(-1) ?? 0) + 1000 * ObjectiveValue : Number.POSITIVE_INFINITY;
  };
  // A later change of the nodes counts only once the work is known to last until then.
  const changesMs = nodeChanges(scenario).filter((atMs) => atMs > (startsMs.at(-1) ?? 0));
  let endMs = 0;
  for (const untilMs of [...changesMs.slice(0, steps), Number.POSITIVE_INFINITY]) {
    endMs = solve(untilMs);
    if (endMs <= untilMs) break;
    startsMs.push(untilMs);
  }
  return {
    makespan: Math.floor(Math.max(Number.isFinite(endMs) ? endMs : 0, latestEndMs) + 1e-3) / 1000,
    fractional: [...kinds.values()].some((kind) => !kind.fillings),
  };
}

/** A pool's first worker is placed when the first task that it may serve arrives, or at the start for a `min` or `spare`. */
function releases({ workload, pools }: Scenario): { releaseMs: Float64Array; latestEndMs: number } {
  const { arrivalMs, durationMs, pool } = workload;
  const firstTaskMs = pools.map(() => Number.POSITIVE_INFINITY);
  pool.forEach((index, task) => {
    firstTaskMs[index] = Math.min(firstTaskMs[index] ?? 0, arrivalMs[task] ?? 0);
  });
  const upAtMs = linkedPools(pools).map((group) => {
    const placedMs = Math.min(...group.map((index) => firstTaskMs[index] ?? 0));
    const members = group.flatMap((index) => pools[index] ?? []);
    return Math.min(...members.map(({ min, spare = 0, startupMs }) => (min + spare > 0 ? 0 : placedMs) + startupMs));
  });
  const releaseMs = arrivalMs.map((atMs, task) => Math.max(atMs, upAtMs[pool[task] ?? 0] ?? 0));
  return {
    releaseMs,
    latestEndMs: releaseMs.reduce((end, atMs, task) => Math.max(end, atMs + (durationMs[task] ?? 0)), 0),
  };
}

function nodeChanges({ events }: Scenario): number[] {
  return [
    ...new Set(events.filter(({ type }) => type === "add-nodes" || type === "remove-node").map(({ atMs }) => atMs)),
  ];
}

function spread(sorted: ArrayLike<number>, count: number): number[] {
  if (sorted.length <= count) return Array.from(sorted);
  return Array.from(
    { length: count },
    (_, step) => sorted[Math.round((step * (sorted.length - 1)) / (count - 1))] ?? 0,
  );
}

/** Where work is released or the nodes change, up to the last release. */
function periodStarts(scenario: Scenario, releaseMs: Float64Array, steps: number): number[] {
  const ascending = (times: Iterable<number>): number[] => [...new Set(times)].sort((a, b) => a - b);
  const sorted = releaseMs.toSorted();
  const distinct = sorted.filter((atMs, index) => atMs !== sorted[index - 1]);
  const lastMs = distinct.at(-1) ?? 0;
  const firstOfPool = new Map<number, number>();
  for (const task of scenario.workload.byArrival) {
    const pool = scenario.workload.pool[task] ?? 0;
    if (!firstOfPool.has(pool)) firstOfPool.set(pool, releaseMs[task] ?? 0);
  }
  const turningPoints = ascending([...firstOfPool.values(), ...nodeChanges(scenario).filter((atMs) => atMs <= lastMs)]);
  return ascending([lastMs, ...spread(distinct, steps), ...spread(turningPoints, steps)]);
}

function kindKey({ capacity, foreign, labels, slowdown }: ScenarioNode): string {
  return JSON.stringify([capacity, foreign, labels, slowdown]);
}

function nodeKinds(scenario: Scenario, periodCount: number): Map<ScenarioNode, NodeKind> {
  const nodes = allNodes(scenario);
  const examples = new Map(nodes.map((node) => [kindKey(node), node]));
  const limit = Math.floor(MAX_VARIABLES / periodCount / examples.size);
  const kinds = new Map<string, NodeKind>();
  for (const [key, node] of examples) {
    const pools = scenario.pools.filter((pool) => canHost(node, pool));
    const fillings = listFillings(
      usableRoom(node),
      pools.map(({ shape }) => shape),
      limit,
      pools.map((pool) => mostPerNode(node, pool)),
    );
    kinds.set(key, { room: usableRoom(node), slowdown: node.slowdown, pools, fillings });
  }
  return new Map(nodes.map((node) => [node, kinds.get(kindKey(node)) as NodeKind]));
}

/** A task counts as released at the start of its period, and a node as there for all of a period that it sees any of. */
function periods(
  { workload, pools, events }: Scenario,
  kinds: ReadonlyMap<ScenarioNode, NodeKind>,
  releaseMs: Float64Array,
  startsMs: readonly number[],
  lastUntilMs: number,
): Period[] {
  const joinsMs = new Map(
    events.flatMap((event) => (event.type === "add-nodes" ? event.nodes.map(({ id }) => [id, event.atMs]) : [])),
  );
  const leavesMs = new Map(events.flatMap((event) => (event.type === "remove-node" ? [[event.node, event.atMs]] : [])));
  return startsMs.map((fromMs, index) => {
    const untilMs = startsMs[index + 1] ?? lastUntilMs;
    const nodes = new Map<NodeKind, number>();
    for (const [{ id }, kind] of kinds) {
      const present = (joinsMs.get(id) ?? 0) < untilMs && (leavesMs.get(id) ?? Number.POSITIVE_INFINITY) > fromMs;
      if (present) nodes.set(kind, (nodes.get(kind) ?? 0) + 1);
    }
    const laterWorkS = pools.map(() => 0);
    for (let task = 0; task < workload.count; task++) {
      const pool = workload.pool[task] ?? 0;
      if ((releaseMs[task] ?? 0) >= fromMs)
        laterWorkS[pool] = (laterWorkS[pool] ?? 0) + (workload.durationMs[task] ?? 0) / 1000;
    }
    return { fromS: fromMs / 1000, nodes, laterWorkS };
  });
}
