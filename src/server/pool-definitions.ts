import type { PoolDefinition } from "../journal/history.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import { type PoolQueue, poolQueues } from "../queues/pools/catalog.js";

/** By pool, for the journal. A queue's id may hold a secret, so queues of one name on different brokers are numbered. */
export function poolDefinitions(specs: readonly PoolSpec[]): Map<string, PoolDefinition> {
  const labels = new Map<string, string>();
  const taken = new Set<string>();
  const labelOf = ({ id, name }: PoolQueue): string => {
    const known = labels.get(id);
    if (known !== undefined) return known;
    let label = name;
    for (let number = 2; taken.has(label); number++) label = `${name}-${number}`;
    labels.set(id, label);
    taken.add(label);
    return label;
  };
  return new Map(specs.map((spec) => [spec.name, { max: spec.max, queues: poolQueues(spec).served.map(labelOf) }]));
}
