import type { ClusterWorker, PoolFacts } from "../../../ports/cluster.js";
import type { PoolSpec } from "../../../ports/pool-spec.js";
import type { NodeSummary } from "../state/nodes.js";
import { allowedNodes } from "../state/placement.js";
import { isOnePerNode } from "./blueprint.js";
import type { KnownPool } from "./catalog.js";

const isInService = ({ phase, pilledAtMs }: ClusterWorker): boolean =>
  (phase === "waiting" || phase === "starting" || phase === "running") && pilledAtMs === undefined;

export function poolFacts(
  pool: PoolSpec,
  known: KnownPool,
  nodes: readonly NodeSummary[],
  workers: readonly ClusterWorker[],
): PoolFacts {
  if (known.problem !== undefined) return known;
  const { blueprint, admitted, fullQuota } = known;
  const own = fullQuota ? workers.filter((worker) => worker.pool === pool.name && isInService(worker)) : [];
  const shape = admitted?.shape ?? own[0]?.shape ?? pool.shape;
  if (!shape && fullQuota) return { problem: fullQuota };
  return {
    shape,
    allowedNodes: allowedNodes(admitted?.placement ?? blueprint.spec, nodes),
    maxPerNode: isOnePerNode(blueprint) ? 1 : undefined,
    priority: admitted?.priority,
    revision: blueprint.revision,
    cap: fullQuota ? { workers: own.length, cause: fullQuota } : undefined,
  };
}
