import { poolSpec } from "../../test/contracts/pool-spec.js";

export const NODES = 1000;
export const WORKERS_PER_NODE = 16;
export const BUSY_POOLS = 100;

const image = "example.test/worker";
const shape = { cpu: 1, memoryMb: 4096, gpu: 0 };

/** The first hundred fill the cluster. The last has no tasks at first, and then needs room made for its workers. */
export const POOLS = [
  ...Array.from({ length: BUSY_POOLS }, (_, index) => poolSpec(`pool-${index}`, { image, shape })),
  poolSpec("newcomer", { image, shape: { cpu: 4, memoryMb: 16_384, gpu: 0 } }),
];
