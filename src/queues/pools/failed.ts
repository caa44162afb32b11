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
  const { served, deadLetter } = poolQueues(pool);
  const lists = await Promise.all(
    (deadLetter ? [deadLetter] : served).map(async (queue) => ({ queue, found: await broker.failed?.(queue, limit) })),
  );
  if (lists.every(({ found }) => !found)) return countOnly(broker, pool);
  return {
    count: lists.reduce((total, { found }) => total + (found?.count ?? 0), 0),
    tasks: lists
      .flatMap(({ queue, found }) => found?.tasks.map((task) => ({ ...task, queue: queue.name })) ?? [])
      .slice(0, limit),
    notes: [...new Set(lists.flatMap(({ found }) => found?.note ?? []))],
  };
}

/** Makes a pool's failed tasks ready again, and gives how many. */
export async function retryFailed(broker: Broker, pool: PoolSpec): Promise<number> {
  const { served, deadLetter } = poolQueues(pool);
  let total: number | undefined;
  for (const queue of deadLetter ? [deadLetter] : served) {
    const count = await broker.retry?.(queue, served);
    if (count !== undefined) total = (total ?? 0) + count;
  }
  if (total !== undefined) return total;
  throw new InputError(`${describe(pool)} offers no way to retry failed tasks: use the queue's own tools`);
}

async function countOnly(broker: Broker, pool: PoolSpec): Promise<PoolFailures> {
  const { served, deadLetter } = poolQueues(pool);
  const queues: readonly Queue[] = deadLetter ? [deadLetter] : served;
  const counts = (await broker.read(queues)).flatMap(({ reading }) => {
    if (reading.kind !== "known") throw new Error(reading.cause);
    return deadLetter ? reading.ready + (reading.inFlight ?? 0) : (reading.failures?.held ?? []);
  });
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
