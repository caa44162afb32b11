import { packagePath } from "../simulator/package-path.js";
import { Random } from "../simulator/random.js";
import { fits, minus } from "../src/model/resources.js";
import { DEFAULT_SIZING, type Node, type Pool, type Snapshot, type Worker } from "../src/model/snapshot.js";
import { DEFAULT_SCALER_SETTINGS } from "../src/scaler/settings.js";
import { median, printTargets, seconds } from "./targets.js";

// The built code, as it ships: tsx names every closure at run time, which doubles the planner's time.
const { plan }: typeof import("../src/planner/planner.js") = await import(packagePath("dist/src/planner/planner.js"));

const POOLS = 100;
const ROUNDS = 5;

/** Half of the pools fill every node with busy workers; the other half have just got tasks. */
function fullCluster(nodeCount: number): Snapshot {
  const random = new Random(1, "planner");
  const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random.uniform() * choices.length)];
  const shapes = Array.from({ length: POOLS }, () => ({
    cpu: pick([1, 1, 2, 4]),
    memoryMb: 1024 * pick([1, 2, 4, 8, 16]),
    gpu: 0,
  }));
  const capacity = { cpu: 32, memoryMb: 128 * 1024, gpu: 0 };
  const foreign = { cpu: 0, memoryMb: 0, gpu: 0 };
  const nodes: Node[] = Array.from({ length: nodeCount }, (_, index) => ({
    id: `n${index}`,
    capacity,
    foreign,
    labels: {},
    eligible: true,
    draining: false,
  }));
  const workers: Worker[] = [];
  const oldPools = [...shapes.keys()].slice(0, POOLS / 2);
  for (const { id: node } of nodes) {
    for (let free = capacity; oldPools.some((index) => fits(shapes[index], free)); ) {
      const index = pick(oldPools.filter((other) => fits(shapes[other], free)));
      workers.push({ id: `w${workers.length}`, pool: `p${index}`, node, state: "busy", shape: shapes[index] });
      free = minus(free, shapes[index]);
    }
  }
  const pools = shapes.map((shape, index): Pool => {
    const name = `p${index}`;
    const [ready, inFlight] = [nodeCount * pick([20, 50, 100]), workers.filter(({ pool }) => pool === name).length];
    return {
      ...DEFAULT_SIZING,
      name,
      shape,
      interruptible: true,
      ready,
      inFlight,
      publishRate: 0,
      peak: ready + inFlight,
      starvedForMs: 0,
    };
  });
  return { nodes, pools, workers, policy: DEFAULT_SCALER_SETTINGS, gate: "open", killBudgetMs: 0 };
}

function planSeconds(nodeCount: number): number {
  const snapshot = fullCluster(nodeCount);
  const { start, stop } = plan(snapshot);
  const times = Array.from({ length: ROUNDS }, () => {
    const startedMs = performance.now();
    plan(snapshot);
    return (performance.now() - startedMs) / 1000;
  });
  console.log(
    `${nodeCount} nodes, ${snapshot.workers.length} workers: ${stop.length} stops and ${start.length} starts in ${median(times).toFixed(3)} s`,
  );
  return median(times);
}

/** The time of one plan, as the median of a few after a first. */
export async function run(): Promise<void> {
  const [large, small] = [planSeconds(1000), planSeconds(100)];
  console.log();
  printTargets([
    { figure: "one plan: 1,000 full nodes, 100 pools, half of them new", value: large, atMost: 1, format: seconds },
    {
      figure: "the same, over the time for 100 nodes",
      value: large / small,
      atMost: 15,
      format: (value) => value.toFixed(1),
    },
  ]);
}
