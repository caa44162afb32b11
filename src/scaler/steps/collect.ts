import { messageOf } from "../../model/problems.js";
import type { ClusterState } from "../../ports/cluster.js";
import type { PoolEntry, PoolSpec } from "../../ports/pool-spec.js";
import type { QueueReading } from "../../ports/queues.js";
import type { Context } from "../context.js";

export interface Collected {
  /** Unset when `pools.dir` cannot be read. */
  readonly entries: readonly PoolEntry[] | undefined;
  readonly cluster: ClusterState;
  readonly readings: ReadonlyMap<string, QueueReading>;
}

/** Step 1: reads the pools, and then the queues and the cluster in parallel. Without the cluster it gives nothing. */
export async function collect({ parts, settings, warnings, wallMs }: Context): Promise<Collected | undefined> {
  let entries: readonly PoolEntry[] | undefined;
  try {
    entries = await parts.pools.read(wallMs);
  } catch (error) {
    warnings.raise("pools", `The pools cannot be read, so all workers are held: ${messageOf(error)}`);
  }
  const specs: PoolSpec[] = [];
  for (const { spec } of entries ?? []) if (spec) specs.push(spec);

  const readings = parts.queues.read(specs).catch((error: unknown) => {
    const reading: QueueReading = { kind: "unknown", cause: messageOf(error) };
    return new Map(specs.map(({ name }) => [name, reading]));
  });
  try {
    return { entries, cluster: await parts.cluster.read(specs, settings.nodes.labels), readings: await readings };
  } catch (error) {
    await readings;
    warnings.raise("cluster", `The cluster cannot be read, so nothing is done: ${messageOf(error)}`);
    return undefined;
  }
}
