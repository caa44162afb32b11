import { SimulatedQueues } from "../ports/queues.js";
import type { Controller, Strategy, StrategySetup } from "../strategies/strategy.js";
import type { WorldWorker } from "../world/state.js";
import type { World } from "../world/world.js";
import { type Deployment, Orchestrator, type RemovalOrder, replicas } from "./orchestrator.js";

export interface KedaTuning {
  /** How often KEDA looks whether to go from or to zero. A multiple of `syncMs`. */
  readonly pollMs: number;
  /** How often the HPA sets the count. */
  readonly syncMs: number;
  readonly cooldownMs: number;
  readonly downWindowMs: number;
  /** The count stays while the load is within this fraction of it. */
  readonly tolerance: number;
  /** The most that one step may grow to. */
  readonly upLimit: (count: number) => number;
  /** For pools with a wait target: the part of their workers that should be busy, and their own scale-down window. */
  readonly urgent?: { readonly utilization: number; readonly downWindowMs: number };
}

export const KEDA_DEFAULTS: KedaTuning = {
  pollMs: 30_000,
  syncMs: 15_000,
  cooldownMs: 300_000,
  downWindowMs: 300_000,
  tolerance: 0.1,
  upLimit: (count) => Math.max(2 * count, 4),
};

export const KEDA_TUNED: KedaTuning = {
  pollMs: 5000,
  syncMs: 5000,
  cooldownMs: 60_000,
  downWindowMs: 30_000,
  tolerance: 0,
  upLimit: () => Number.POSITIVE_INFINITY,
};

/** One ScaledObject and its HPA. The metric is ready plus in-flight tasks, and the target a worker's concurrency. */
export class ScaledObject {
  private activeAtMs = Number.NEGATIVE_INFINITY;
  /** The window's recommendations that no later one has matched, so the first is the largest. */
  private readonly recommended: { readonly atMs: number; readonly count: number }[] = [];

  constructor(
    private readonly tuning: KedaTuning,
    private readonly tasksPerWorker: number,
  ) {}

  /** The count to set. Called every `syncMs`. */
  decide(nowMs: number, tasks: number, count: number): number {
    if (nowMs % this.tuning.pollMs === 0) {
      if (tasks > 0) this.activeAtMs = nowMs;
      if (nowMs - this.activeAtMs > this.tuning.cooldownMs) return 0;
      if (count === 0 && tasks > 0) return this.sync(nowMs, tasks, 1);
    }
    return count === 0 ? 0 : this.sync(nowMs, tasks, count);
  }

  private sync(nowMs: number, tasks: number, count: number): number {
    const { recommended, tuning } = this;
    const needed = tasks / this.tasksPerWorker;
    const wanted = Math.abs(needed - count) <= tuning.tolerance * count ? count : Math.ceil(needed);
    while ((recommended.at(-1)?.count ?? Number.POSITIVE_INFINITY) <= wanted) recommended.pop();
    recommended.push({ atMs: nowMs, count: wanted });
    while ((recommended[0]?.atMs ?? nowMs) <= nowMs - tuning.downWindowMs) recommended.shift();
    return Math.max(1, Math.min(recommended[0]?.count ?? wanted, tuning.upLimit(count)));
  }
}

/** Kubernetes' order: unready, lowest deletion cost, on the node with most siblings, newest. */
function kubernetesRemoval(deletionCost: (worker: WorldWorker) => number): RemovalOrder {
  return (workers) => {
    const onNode = new Map<string, number>();
    for (const { node } of workers) onNode.set(node.id, (onNode.get(node.id) ?? 0) + 1);
    const siblings = ({ node }: WorldWorker): number => onNode.get(node.id) ?? 0;
    return workers
      .reverse()
      .sort((a, b) => Number(a.up) - Number(b.up) || deletionCost(a) - deletionCost(b) || siblings(b) - siblings(a));
  };
}

/** Tuned workers publish the number of tasks that they hold as their deletion cost. */
export const idleFirst = kubernetesRemoval((worker) => worker.attempts.length);

export function kedaController(
  world: World,
  setup: StrategySetup,
  tuning: KedaTuning,
  orchestrator: Orchestrator,
): Controller {
  const queues = new SimulatedQueues(world, setup.view);
  const objects = orchestrator.deployments.map((deployment): [Deployment, ScaledObject] => {
    const { concurrency, maxWaitMs } = deployment.pool.spec;
    const urgent = maxWaitMs === undefined ? undefined : tuning.urgent;
    return [deployment, new ScaledObject({ ...tuning, ...urgent }, concurrency * (urgent?.utilization ?? 1))];
  });
  return {
    intervalMs: tuning.syncMs,
    periodMs: tuning.pollMs,
    step() {
      for (const [deployment, object] of objects) {
        const { ready, inFlight } = queues.counts(deployment.pool);
        orchestrator.scale(deployment, object.decide(world.nowMs, ready + inFlight, replicas(deployment)));
      }
    },
  };
}

export const keda: Strategy = {
  name: "keda",
  start: (world, setup) =>
    kedaController(
      world,
      setup,
      KEDA_DEFAULTS,
      new Orchestrator(
        world,
        kubernetesRemoval(() => 0),
      ),
    ),
};

export const kedaTuned: Strategy = {
  name: "keda-tuned",
  start: (world, setup) => kedaController(world, setup, KEDA_TUNED, new Orchestrator(world, idleFirst)),
};
