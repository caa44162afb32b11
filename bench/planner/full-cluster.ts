import { Random } from "../../simulator/random.js";
import { fits, minus, NO_RESOURCES } from "../../src/model/resources.js";
import { DEFAULT_SIZING, type Node, type Pool, type Snapshot, type Worker } from "../../src/model/snapshot.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";

export interface ClusterSize {
  readonly nodes: number;
  readonly pools: number;
  /** Every pool has a shape of its own, rather than one of fifteen. That is the hardest case for the search. */
  readonly distinctShapes?: boolean;
}

const CAPACITY = { cpu: 32, memoryMb: 128 * 1024, gpu: 0 };

/** Half of the pools fill every node with busy workers; the other half have just got tasks. */
export function fullCluster(size: ClusterSize): Snapshot {
  const random = new Random(1, "planner");
  const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random.uniform() * choices.length)];
  const shapes = Array.from({ length: size.pools }, (_, index) => ({
    cpu: pick([1, 1, 2, 4]),
    memoryMb: 1024 * pick([1, 2, 4, 8, 16]) + (size.distinctShapes ? index : 0),
    gpu: 0,
  }));
  const nodes = Array.from({ length: size.nodes }, (_, index): Node => {
    return { id: `n${index}`, capacity: CAPACITY, foreign: NO_RESOURCES, labels: {}, eligible: true, draining: false };
  });
  const workers: Worker[] = [];
  const counts = shapes.map(() => 0);
  const oldPools = [...shapes.keys()].slice(0, size.pools / 2);
  for (const { id: node } of nodes) {
    for (let [free, fitting] = [CAPACITY, oldPools]; fitting.length > 0; ) {
      const index = pick(fitting);
      workers.push({ id: `w${workers.length}`, pool: `p${index}`, node, state: "busy", shape: shapes[index] });
      counts[index]++;
      free = minus(free, shapes[index]);
      fitting = fitting.filter((other) => fits(shapes[other], free));
    }
  }
  const pools = shapes.map((shape, index): Pool => {
    const [ready, inFlight] = [size.nodes * pick([20, 50, 100]), counts[index]];
    const figures = { ready, inFlight, publishRate: 0, peak: ready + inFlight, starvedForMs: 0 };
    return { ...DEFAULT_SIZING, name: `p${index}`, shape, interruptible: true, ...figures };
  });
  return { nodes, pools, workers, policy: DEFAULT_SCALER_SETTINGS, gate: "open", killBudgetMs: 0 };
}
