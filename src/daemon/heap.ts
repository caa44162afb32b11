import { setFlagsFromString } from "node:v8";

/**
 * Each iteration parses a large cluster's lists and drops them. V8 would let that garbage grow to several times the
 * live heap before it collects, which costs over 100 MB at 16,000 workers.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=50");
}
