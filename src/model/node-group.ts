import type { Node } from "./snapshot.js";

/** A node that the cluster puts in no group goes by its size, such as `16cpu-64gb`. Rounding joins near twins. */
export function groupOf({ group, capacity: { cpu, memoryMb, gpu } }: Node): string {
  const rounded = (value: number): number => (value < 1 ? Number(value.toPrecision(1)) : Math.round(value));
  return group ?? `${rounded(cpu)}cpu-${rounded(memoryMb / 1024)}gb${gpu > 0 ? `-${gpu}gpu` : ""}`;
}
