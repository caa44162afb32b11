import type { Strategy } from "../strategies/strategy.js";
import { FairOrchestrator } from "./drf.js";
import { idleFirst, KEDA_TUNED, type KedaTuning, kedaController } from "./keda.js";
import type { Deployment } from "./orchestrator.js";

/** Pools with a wait target have a priority class that preempts the others. Within each class, room is shared fairly. */
class PriorityOrchestrator extends FairOrchestrator {
  protected override share(deployment: Deployment, extraWorkers: number): number {
    const share = super.share(deployment, extraWorkers);
    // Below zero, so before every pool without a target, and still in the order of the shares.
    return deployment.pool.spec.maxWaitMs === undefined ? share : -1 / (1 + share);
  }
}

/** Tuned KEDA as its users set it up for work that someone waits for: a target utilization and a preempting priority. */
export function kedaWithPriority(urgent: NonNullable<KedaTuning["urgent"]>): Strategy {
  return {
    name: "keda-priority",
    start: (world, setup) =>
      kedaController(world, setup, { ...KEDA_TUNED, urgent }, new PriorityOrchestrator(world, idleFirst)),
  };
}

export const kedaPriority = kedaWithPriority({ utilization: 0.9, downWindowMs: 120_000 });
