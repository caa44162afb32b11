import { type PoolSpec, queuesOf } from "../../ports/pool-spec.js";
import { brokerOf, typeOf } from "../declarations.js";
import type { Queue } from "../source.js";

export interface PoolQueue extends Queue {
  /** Equal for the same queue of the same broker, whichever pool names it. */
  readonly id: string;
}

/** The queues that one pool reads. */
export interface PoolQueues {
  readonly pool: PoolSpec;
  /** In order of priority. */
  readonly served: readonly PoolQueue[];
  readonly deadLetter: PoolQueue | undefined;
}

/** Specs last until their file changes, and a thousand of them are read in every iteration. */
const known = new WeakMap<PoolSpec, PoolQueues>();

export function poolQueues(pool: PoolSpec): PoolQueues {
  const found = known.get(pool) ?? describe(pool);
  known.set(pool, found);
  return found;
}

function describe(pool: PoolSpec): PoolQueues {
  const { source, deadLetterQueue } = pool;
  const place = [brokerOf(source), typeOf(source).namespace?.(source)];
  const queueOf = (name: string): PoolQueue => ({
    id: JSON.stringify([...place, name]),
    name,
    source,
    workerEnv: pool.env,
  });
  const deadLetter = deadLetterQueue === undefined ? undefined : { ...queueOf(deadLetterQueue), isDeadLetter: true };
  return { pool, served: queuesOf(pool).map(queueOf), deadLetter };
}
