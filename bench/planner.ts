import { resolve } from "node:path";
import { packagePath } from "../simulator/package-path.js";
import type { Planner } from "../src/model/plan.js";
import type { Snapshot } from "../src/model/snapshot.js";
import { type Figure, median, printFigures, ratio, seconds, whole } from "./figures.js";
import { type ClusterSize, fullCluster } from "./planner/full-cluster.js";

// The built code, as it ships: tsx names every closure at run time, which doubles the planner's time.
const BUILT = "dist/src/planner/planner.js";
const ROUNDS = 7;

const AT_THE_LIMITS: readonly ClusterSize[] = [
  { nodes: 2000, pools: 2000 },
  { nodes: 12_000, pools: 2000, distinctShapes: true },
];

/** Processor time, which depends less on what else the machine does than the clock's time does. */
function cpuSeconds(planner: Planner, snapshot: Snapshot): number {
  const before = process.cpuUsage();
  planner(snapshot);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

/** The median of each planner's plans after its first two. They take turns, so that a change in load hits all alike. */
function medianSeconds(planners: readonly Planner[], snapshot: Snapshot): number[] {
  const rounds = Array.from({ length: 2 + ROUNDS }, () => planners.map((planner) => cpuSeconds(planner, snapshot)));
  return planners.map((_, index) => median(rounds.slice(2).map((round) => round[index])));
}

/** The time of one plan. `BASELINE` names a built checkout of an earlier version to measure beside it. */
export async function run(): Promise<void> {
  const { BASELINE } = process.env;
  const files = [packagePath(BUILT), ...(BASELINE ? [resolve(BASELINE, BUILT)] : [])];
  const planners: Planner[] = await Promise.all(files.map(async (file) => (await import(file)).plan));
  const [large, baseline] = medianSeconds(planners, fullCluster({ nodes: 1000, pools: 100 }));
  const [small] = medianSeconds(planners.slice(0, 1), fullCluster({ nodes: 100, pools: 100 }));
  const measured: Figure[] = [
    { name: "one plan: 1,000 full nodes, 100 pools, half of them new", value: large, format: seconds },
    { name: "the same, over the time for 100 nodes", value: large / small, format: ratio },
  ];
  if (BASELINE) measured.push({ name: "the same, over the baseline's", value: large / baseline, format: ratio });
  else console.log("Set BASELINE to a built checkout of an earlier version to compare with it.\n");
  for (const size of AT_THE_LIMITS) {
    const snapshot = fullCluster(size);
    const name = `one plan: ${size.nodes} full nodes, ${size.pools} pools, ${snapshot.workers.length} workers`;
    measured.push({ name, value: cpuSeconds(planners[0], snapshot), format: seconds });
  }
  printFigures([...measured, { name: "peak memory, MB", value: process.resourceUsage().maxRSS / 1024, format: whole }]);
}
