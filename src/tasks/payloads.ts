import { formatMemory } from "../model/format.js";
import { LIMITS } from "../protocol/worker.js";
import { rangeOf } from "./range.js";
import type { Batch } from "./rules/batch.js";
import type { TaskStore } from "./store/store.js";

const PAGE_BYTES = 2 * 1024 * 1024;
const MAX_RESULTS_PER_PAGE = 1024;
const MAX_BYTES_PER_NUMBER = 18;

export const BYTES_LIMIT = formatMemory(LIMITS.bytes / 2 ** 20);

export const numbersFrom = (first: number, count: number): number[] =>
  Array.from({ length: count }, (_, at) => first + at);

/** No payload of the batch is larger. */
export function payloadBoundBytes({ record, earlierStage }: Batch): number {
  const { source } = record;
  if (source.kind === "range") return source.packageSize * MAX_BYTES_PER_NUMBER;
  if (source.kind !== "results" || !earlierStage) return record.largestPayloadBytes;
  return source.allAtOnce ? earlierStage.record.resultBytes : earlierStage.record.largestResultBytes;
}

/** By task number. A task that has been finished meanwhile may have none. */
export async function readPayloads(store: TaskStore, batch: Batch, numbers: number[]): Promise<Map<number, Buffer>> {
  const { id, source } = batch.record;
  if (source.kind === "range") {
    const payloadOf = (number: number): Buffer => {
      const { first, last } = rangeOf(source, number);
      return Buffer.from(`${numbersFrom(first, last - first + 1).join("\n")}\n`);
    };
    return new Map(numbers.map((number) => [number, payloadOf(number)]));
  }
  if (source.kind === "results" && source.allAtOnce && batch.earlierStage) {
    const results: Buffer[] = [];
    for await (const result of readResults(store, batch.earlierStage)) results.push(result);
    return new Map([[1, Buffer.concat(results)]]);
  }
  const blobs = await (source.kind === "results"
    ? store.blobs("results", source.batch, numbers)
    : store.blobs("payloads", id, numbers));
  return new Map(blobs.map(({ number, bytes }) => [number, bytes]));
}

/** The result of every package that is done, in the order of its packages, holding only a page of them at a time. */
export async function* readResults(store: TaskStore, batch: Batch): AsyncGenerator<Buffer> {
  const { record } = batch;
  const pageSize = Math.max(1, Math.min(MAX_RESULTS_PER_PAGE, Math.floor(PAGE_BYTES / record.largestResultBytes)));
  // A retry meanwhile must not add results, because their length has been announced.
  const { next } = record;
  const unfinished = new Set(Object.values(batch.tasks).flatMap((tasks) => [...tasks.keys()]));
  for (let first = 1; first < next; first += pageSize) {
    const numbers = numbersFrom(first, Math.min(pageSize, next - first)).filter((number) => !unfinished.has(number));
    const page = await store.blobs("results", record.id, numbers);
    if (page.length < numbers.length) throw new Error(`results of batch ${record.id} are missing from ${store.label}`);
    for (const { bytes } of page) yield bytes;
  }
}
