import { dominantShare, NO_RESOURCES, plus } from "../../model/resources.js";
import type { Goal, Node, Pool } from "../../model/snapshot.js";
import {
  LONG_TAIL_TASK_TIMES,
  LONG_TASK_MS,
  MOST_SCARCITY,
  STREAM_HORIZON_MS,
  TAIL_TASK_TIMES,
  VALUE_POWER,
} from "../tuning.js";
import { canHost, isOpen, type NodeNeeds } from "./can-host.js";
import { streamLoad, taskCount } from "./demand.js";

/** How long `workers` take to work off the pool's tasks and those that arrive meanwhile. */
export function workOffMs(pool: Pool, workers: number): number {
  const workMs = (taskCount(pool) * pool.taskTimeMs) / pool.concurrency;
  const load = streamLoad(pool);
  const whileStreamingMs = workers > load ? workMs / (workers - load) : Number.POSITIVE_INFINITY;
  return Math.min(whileStreamingMs, (workMs + load * STREAM_HORIZON_MS) / workers);
}

/** What the `k`-th worker of a pool is worth. It falls with `k`. `size` is a worker's share of the cluster. */
export function workerValue(goal: Goal, pool: Pool, size: number, k: number): number {
  const { weight, concurrency } = pool;
  const taskTimeMs = Math.max(1, pool.taskTimeMs);
  // Midway between k - 1 and k workers, so that shares round to the nearest count.
  const workMs = workOffMs(pool, k - 0.5);
  if (goal === "shortest-wait") {
    const tasksQueuedOnIt = (workMs * concurrency) / taskTimeMs;
    return inValue(goal, (weight * tasksQueuedOnIt) / taskTimeMs);
  }
  const tailMs = TAIL_TASK_TIMES * taskTimeMs + LONG_TAIL_TASK_TIMES * Math.max(0, taskTimeMs - LONG_TASK_MS);
  return size * inValue(goal, weight * (workMs + tailMs));
}

/** What a factor in completion time comes to as a factor in value. */
export function inValue(goal: Goal, factor: number): number {
  const power = VALUE_POWER[goal];
  return power === 1 ? factor : factor ** power;
}

/**
 * How much more a pool's work counts because only some nodes can host it: the cluster over the part that those nodes are.
 * Others can catch up anywhere later, but time that it loses on its few nodes is lost for good.
 */
export function scarcity(needs: NodeNeeds, nodes: readonly Node[]): number {
  let [all, hosts] = [NO_RESOURCES, NO_RESOURCES];
  for (const node of nodes) {
    if (!isOpen(node)) continue;
    all = plus(all, node.capacity);
    if (canHost(node, needs)) hosts = plus(hosts, node.capacity);
  }
  const ratio = dominantShare(needs.shape, hosts) / dominantShare(needs.shape, all);
  return ratio > 0 ? Math.min(MOST_SCARCITY, ratio) : MOST_SCARCITY;
}

/** The part of its value that a new `k`-th worker keeps, since its room does no work during its start-up. */
export function afterStartup(pool: Pool, k: number): number {
  return 1 / (1 + pool.startupMs / Math.max(1, workOffMs(pool, k)));
}
