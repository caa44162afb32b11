import { InputError } from "../../model/problems.js";
import type { PoolEntry, PoolSpec } from "../../ports/pool-spec.js";
import { unknownName } from "../parsing/nearest.js";

/** The pool that a user has named. Throws an `InputError` unless it exists and its `worker.yml` is valid. */
export function findPool(entries: readonly PoolEntry[], pool: string): PoolSpec {
  const entry = entries.find(({ name }) => name === pool);
  const names = entries.map(({ name }) => name);
  if (!entry) throw new InputError(names.length > 0 ? unknownName("pool", pool, names) : "there are no pools");
  if (!entry.spec) throw new InputError(`pool ${pool} is excluded: ${entry.excluded}`);
  return entry.spec;
}
