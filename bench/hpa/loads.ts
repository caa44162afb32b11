import { Random } from "../../simulator/random.js";

export const NODES = { count: 2, cpu: 8, memoryGb: 32 };
export const STARTUP_S = 5;

export interface LoadPool {
  readonly name: string;
  readonly cpu: number;
  readonly memoryGb: number;
  /** When all its tasks are published. */
  readonly atS: number;
  readonly tasksS: readonly number[];
}

/** Tasks sleep, for between half and one and a half times `meanS`. */
function pool(name: string, cpu: number, memoryGb: number, atS: number, count: number, meanS: number): LoadPool {
  const random = new Random(1, name);
  const tasksS = Array.from({ length: count }, () => Number((meanS * (0.5 + random.uniform())).toFixed(3)));
  return { name, cpu, memoryGb, atS, tasksS };
}

/** Each takes about five minutes. */
export const LOADS: Record<string, readonly LoadPool[]> = {
  "late-pool": [pool("small", 1, 1, 0, 300, 10), pool("large", 4, 8, 60, 30, 12)],
  "mixed-shapes": [pool("cpu-heavy", 2, 2, 0, 130, 10), pool("memory-heavy", 1, 8, 20, 130, 10)],
};

export const workersThatFit = ({ cpu, memoryGb }: LoadPool): number =>
  NODES.count * Math.floor(Math.min(NODES.cpu / cpu, NODES.memoryGb / memoryGb));
