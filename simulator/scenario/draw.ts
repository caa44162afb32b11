import { withOverrides } from "../../src/config/settings/settings.js";
import type { Overrides } from "../../src/config/settings/sources.js";
import { counted, formatResources } from "../../src/model/format.js";
import { InputError } from "../../src/model/problems.js";
import { unmatchedTeams } from "../../src/planner/policy/promises.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { batchSetup } from "../batch/setup.js";
import { clusterFit } from "../hosting.js";
import { Random } from "../random.js";
import { MAX_TIME_MS } from "./limits.js";
import { restricted } from "./nodes.js";
import { readScenario, type ScenarioFile } from "./reader.js";
import { allNodes, type Scenario, type ScenarioPool, type View } from "./scenario.js";
import { servedQueues, sharedQueueNotes } from "./shared-queues.js";
import { type Workload, WorkloadBuilder } from "./workload.js";

export const DEFAULT_SEED = 1;

export interface DrawOptions {
  readonly seed?: number | undefined;
  /** Laid over the scenario's own, as `--set` does. */
  readonly settings?: Overrides | undefined;
  readonly view?: View | undefined;
}

export function loadScenario(given: string, draw: DrawOptions = {}): Scenario {
  return drawScenario(readScenario(given), draw);
}

/** Draws the file's random tasks with a seed. Throws an `InputError` if a pool's tasks could never be finished. */
export function drawScenario(file: ScenarioFile, draw: DrawOptions = {}): Scenario {
  const { name, databases, crashes } = file;
  const { seed = DEFAULT_SEED, view = file.view } = draw;
  const settings = withOverrides(file.settings, draw.settings ?? {}, "--set");
  const { scaler } = settings;
  const pools = file.pools.map((pool) =>
    pool.batch ? { ...pool, master: batchSetup(pool.batch, settings, seed) } : pool,
  );
  const notes = [...file.notes, ...unmatchedTeams(scaler.teams, pools), ...sharedQueueNotes(pools)];
  const { nodes, headroom } = DEFAULT_SCALER_SETTINGS;
  const cluster = restricted(file, scaler);
  const [given, selected] = [allNodes(file).length, allNodes(cluster).length];
  if (selected < given) notes.push(`cluster.nodes leaves out ${given - selected} of the ${counted(given, "node")}`);
  const scenario: Scenario = {
    ...{ name, pools, databases, crashes, notes, seed, view },
    ...cluster,
    workload: drawWorkload(file, seed),
    settings: { ...scaler, nodes, headroom },
  };
  checkFeasible(scenario, { ...file, settings });
  return scenario;
}

export function drawWorkload({ loads, pools }: ScenarioFile, seed: number): Workload {
  const builder = new WorkloadBuilder();
  const indexOf = new Map(pools.map(({ name }, index) => [name, index]));
  const originMs = loads.reduce(
    (first, { trace }) => Math.min(first, trace?.firstDateMs ?? first),
    Number.POSITIVE_INFINITY,
  );
  for (const [index, load] of loads.entries()) {
    load.draw(
      (pool, arrivalMs, durationMs) => builder.add(indexOf.get(pool) ?? 0, arrivalMs, durationMs),
      new Random(seed, `load ${index}`),
      originMs,
    );
  }
  return builder.build();
}

function checkFeasible(scenario: Scenario, file: ScenarioFile): void {
  const { workload, pools } = scenario;
  if (workload.count === 0) throw new InputError(`${file.where(["load"])}: has no tasks`);
  const workMs = new Map<number, number>();
  workload.pool.forEach((pool, task) => {
    workMs.set(pool, (workMs.get(pool) ?? 0) + (workload.durationMs[task] ?? 0));
  });
  const nodes = allNodes(scenario);
  const slotsOf = (pool: ScenarioPool): number => Math.min(clusterFit(nodes, pool), pool.max) * pool.concurrency;
  const served = servedQueues(pools);
  for (const [index, pool] of pools.entries()) {
    const refuse = (cause: string): never => {
      throw new InputError(`${file.where(["pools", pool.name])}: pool ${pool.name} can never finish: ${cause}`);
    };
    if (!workMs.has(index)) continue;
    const servers = (served[index]?.[0].servers ?? []).flatMap((server) => pools[server] ?? []);
    const slots = servers.reduce((total, server) => total + slotsOf(server), 0);
    if (slots === 0) refuse(clusterFit(nodes, pool) === 0 ? whyNoNodeFits(pool, file) : "its max is 0");
    if ((workMs.get(index) ?? 0) / slots > MAX_TIME_MS)
      refuse("its tasks would take longer than the limit of 1,100 days");
  }
}

function whyNoNodeFits(pool: ScenarioPool, file: ScenarioFile): string {
  const { scaler } = file.settings;
  const worker = `a worker of ${formatResources(pool.shape)}`;
  const withoutHeadroom = restricted(file, { ...scaler, headroom: DEFAULT_SCALER_SETTINGS.headroom });
  if (clusterFit(allNodes(withoutHeadroom), pool) > 0) return `cluster.headroom leaves no node with room for ${worker}`;
  if (clusterFit(allNodes(file), pool) > 0) return `cluster.nodes leaves out every node that fits ${worker}`;
  return `no node${Object.keys(pool.nodeLabels).length > 0 ? " with its labels" : ""} fits ${worker}`;
}
