import { SimulatedQueues } from "../ports/queues.js";
import type { Strategy } from "../strategies/strategy.js";
import { Orchestrator, replicas } from "./orchestrator.js";

const EVALUATION_MS = 10_000;
const COOLDOWN_MS = 60_000;
const COOLDOWN_ON_SCALE_UP_MS = 10_000;

/** The pass-through strategy on ready plus in-flight tasks, with short cooldowns. Any action blocks both directions. */
export const nomadAutoscaler: Strategy = {
  name: "nomad-autoscaler",
  start(world, { view }) {
    const queues = new SimulatedQueues(world, view);
    // Nomad stops the highest allocation index, busy or not.
    const orchestrator = new Orchestrator(world, (workers) => workers.reverse());
    const policies = orchestrator.deployments.map((deployment) => ({ deployment, blockedUntilMs: 0 }));
    return {
      intervalMs: EVALUATION_MS,
      periodMs: EVALUATION_MS,
      step() {
        for (const policy of policies) {
          if (world.nowMs < policy.blockedUntilMs) continue;
          const { deployment } = policy;
          const { ready, inFlight } = queues.counts(deployment.pool);
          const before = replicas(deployment);
          orchestrator.scale(deployment, Math.ceil((ready + inFlight) / deployment.pool.spec.concurrency));
          const change = replicas(deployment) - before;
          if (change !== 0) policy.blockedUntilMs = world.nowMs + (change > 0 ? COOLDOWN_ON_SCALE_UP_MS : COOLDOWN_MS);
        }
      },
    };
  },
};
