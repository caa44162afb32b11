import { InputError } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { FailedTask } from "../../ports/queues.js";
import type { Broker, Queue } from "../source.js";
import { poolQueues } from "./catalog.js";

export const DEFAULT_FAILED_LISTED = 20;
export const MAX_FAILED_LISTED = 1000;

export interface PoolFailures {
  /** All of them, of which `tasks` may be a part. `null` where the source shows none. */
  readonly count: number | null;
  readonly tasks: readonly (FailedTask & { readonly queue: string })[];
  /** What the source does not show. */
  readonly notes: readonly string[];
}

/** Up to `limit` of the failed tasks of all a pool's queues, from the broker of its source. */
export async function listFailed(broker: Broker, pool: PoolSpec, limit: number): Promise<PoolFailures> {
  const lists = await Promise.all(
    keepersOf(pool).map(async (queue) => ({ queue, found: await broker.failed?.(queue, limit) })),
  );
  if (lists.every(({ found }) => !found)) return countOnly(broker, pool);
  const count = lists.reduce((total, { found }) => total + (found?.count ?? 0), 0);
  if (count === 0) await countsOf(broker, pool);
  return {
    count,
    tasks: lists
      .flatMap(({ queue, found }) => found?.tasks.map((task) => ({ ...task, queue: queue.name })) ?? [])
      .slice(0, limit),
    notes: [...new Set(lists.flatMap(({ found }) => found?.note ?? []))],
  };
}

/** Makes a pool's failed tasks ready again, and gives how many. */
export async function retryFailed(broker: Broker, pool: PoolSpec): Promise<number> {
  let total: number | undefined;
  for (const queue of keepersOf(pool)) {
    const count = await broker.retry?.(queue, poolQueues(pool).served);
    if (count !== undefined) total = (total ?? 0) + count;
  }
  if (!total) await countsOf(broker, pool);
  if (total !== undefined) return total;
  throw new InputError(`${describe(pool)} offers no way to retry failed tasks: use the queue's own tools`);
}

/** The queues that keep a pool's failed tasks. */
function keepersOf(pool: PoolSpec): readonly Queue[] {
  const { served, deadLetter } = poolQueues(pool);
  return deadLetter ? [deadLetter] : served;
}

/** From each queue that counts its failed tasks. Rejects for one that cannot be read, so that it never passes for none. */
async function countsOf(broker: Broker, pool: PoolSpec): Promise<number[]> {
  const { deadLetter } = poolQueues(pool);
  return (await broker.read(keepersOf(pool))).flatMap(({ reading, whyFailuresAreUnknown }) => {
    if (reading.kind !== "known") throw new Error(reading.cause);
    if (deadLetter) return reading.ready + (reading.inFlight ?? 0);
    if (whyFailuresAreUnknown) throw new Error(whyFailuresAreUnknown);
    return reading.failures?.held ?? [];
  });
}

async function countOnly(broker: Broker, pool: PoolSpec): Promise<PoolFailures> {
  const counts = await countsOf(broker, pool);
  if (counts.length > 0) {
    const count = counts.reduce((total, each) => total + each);
    return { count, tasks: [], notes: [`${describe(pool)} counts failed tasks, but cannot list them`] };
  }
  const advice = "If they are sent to a queue, name it as deadLetterQueue in worker.yml";
  return { count: null, tasks: [], notes: [`${describe(pool)} keeps no failed tasks. ${advice}`] };
}

function describe({ name, source: { type, kind } }: PoolSpec): string {
  return `The source of ${name} (${kind === undefined ? type : `${type}, ${kind}`})`;
}
