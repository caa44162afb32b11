import { messageOf } from "../../model/problems.js";
import type { ClusterState } from "../../ports/cluster.js";
import type { PoolEntry, PoolSpec } from "../../ports/pool-spec.js";
import type { QueueReading, Staffing } from "../../ports/queues.js";
import type { Context } from "../context.js";

export interface Collected {
  /** Unset when `pools.dir` cannot be read. */
  readonly entries: readonly PoolEntry[] | undefined;
  /** Of the valid ones. */
  readonly specs: readonly PoolSpec[];
  readonly cluster: ClusterState;
  readonly readings: ReadonlyMap<string, QueueReading>;
}

/** Step 1: reads the pools, and then the queues and the cluster in parallel. Without the cluster it gives nothing. */
export async function collect(context: Context): Promise<Collected | undefined> {
  const { parts, settings, warnings, wallMs } = context;
  let entries: readonly PoolEntry[] | undefined;
  try {
    entries = await parts.pools.read(wallMs);
  } catch (error) {
    warnings.raise("pools", `The pools cannot be read, so all workers are held: ${messageOf(error)}`);
  }
  const specs: PoolSpec[] = [];
  for (const { spec } of entries ?? []) if (spec) specs.push(spec);

  const cluster = parts.cluster.read(specs, settings.nodes.labels);
  // The queues ask for the workers only once their own figures are in.
  const staffing = () => cluster.then((found) => staffingOf(context, specs, found)).catch(() => undefined);
  const readings = parts.queues.read(specs, staffing).catch((error: unknown) => {
    const reading: QueueReading = { kind: "unknown", cause: messageOf(error) };
    return new Map(specs.map(({ name }) => [name, reading]));
  });
  try {
    return { entries, specs, cluster: await cluster, readings: await readings };
  } catch (error) {
    await readings;
    warnings.raise("cluster", `The cluster cannot be read, so nothing is done: ${messageOf(error)}`);
    return undefined;
  }
}

function staffingOf({ state, nowMs, settings }: Context, specs: readonly PoolSpec[], cluster: ClusterState): Staffing {
  const isStuck = (name: string): boolean => {
    const pool = state.pools.get(name);
    if (!pool) return false;
    const isHeld = pool.excluded !== undefined || state.isPaused(pool) || pool.controls.pin !== undefined;
    return isHeld || pool.starvedForMs(nowMs) > settings.scaleAfterMs;
  };
  const staffing = new Map(
    specs.map(({ name }) => [name, { workers: [] as string[], oldestMs: 0, isStuck: isStuck(name) }]),
  );
  for (const { id, pool, phase } of cluster.workers) {
    const staff = staffing.get(pool);
    if (!staff || !(phase === "starting" || phase === "running" || phase === "stopping")) continue;
    staff.workers.push(id);
    staff.oldestMs = Math.max(staff.oldestMs, nowMs - (state.workers.get(id)?.askedAtMs ?? Number.NEGATIVE_INFINITY));
  }
  return staffing;
}
