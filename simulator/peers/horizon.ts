import { countFitting, sum, times } from "../../src/model/resources.js";
import { usableRoom } from "../../src/planner/policy/can-host.js";
import { SimulatedQueues } from "../ports/queues.js";
import type { Strategy } from "../strategies/strategy.js";
import { Orchestrator, replicas } from "./orchestrator.js";

const BALANCE_COOLDOWN_MS = 3000;
const BALANCE_MAX_SHIFT = 30;

/**
 * Laravel Horizon's `balance=auto`: a budget of processes, shared by each queue's ready tasks times their mean run time.
 * Horizon knows nothing of resources, so its budget is here always as many processes of the wanted mix as the cluster fits.
 */
export const horizon: Strategy = {
  name: "horizon",
  start(world, { view }) {
    const queues = new SimulatedQueues(world, view);
    const orchestrator = new Orchestrator(world, (oldestFirst) => oldestFirst);
    const workedMs = orchestrator.deployments.map(() => 0);
    const finished = orchestrator.deployments.map(() => 0);
    world.watch({
      taskFinished({ worker: { pool }, startedAtMs }) {
        workedMs[pool.index] = (workedMs[pool.index] ?? 0) + world.nowMs - startedAtMs;
        finished[pool.index] = (finished[pool.index] ?? 0) + 1;
      },
    });
    return {
      intervalMs: BALANCE_COOLDOWN_MS,
      periodMs: BALANCE_COOLDOWN_MS,
      step() {
        const loads = orchestrator.deployments.map((deployment) => {
          const { spec, index } = deployment.pool;
          const completed = finished[index] ?? 0;
          const runTimeMs = Math.max(1, completed > 0 ? (workedMs[index] ?? 0) / completed : spec.taskTimeMs);
          return { deployment, workMs: (queues.counts(deployment.pool).ready * runTimeMs) / spec.concurrency };
        });
        const totalMs = loads.reduce((total, { workMs }) => total + workMs, 0);
        if (totalMs === 0) {
          for (const { deployment } of loads) orchestrator.scale(deployment, replicas(deployment) - BALANCE_MAX_SHIFT);
          return;
        }
        const meanShape = sum(
          loads.map(({ deployment, workMs }) => times(deployment.pool.spec.shape, workMs / totalMs)),
        );
        const budget = countFitting(meanShape, sum(Array.from(world.nodes.values(), (node) => usableRoom(node.spec))));
        for (const { deployment, workMs } of loads) {
          const shift = Math.ceil((budget * workMs) / totalMs) - replicas(deployment);
          orchestrator.scale(
            deployment,
            replicas(deployment) + Math.max(-BALANCE_MAX_SHIFT, Math.min(BALANCE_MAX_SHIFT, shift)),
          );
        }
      },
    };
  },
};
