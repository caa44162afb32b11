import { z } from "zod";
import type { PoolSpec } from "../../ports/pool-spec.js";
import * as field from "../parsing/fields.js";

const MAX_QUEUES = 100;

/** Workers get the names with commas between, so only a pool's one queue may have a comma, and only in a list. */
function checkNames(names: readonly string[], context: z.RefinementCtx): void {
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (names.length === 0) context.addIssue("must name a queue");
  else if (names.length > MAX_QUEUES) context.addIssue(`has more than the limit of ${MAX_QUEUES} queues`);
  else if (repeated !== undefined) context.addIssue(`names "${repeated.slice(0, 80)}" twice`);
  else if (names.length > 1 && names.some((name) => name.includes(","))) {
    context.addIssue("must not have a comma in a name, when it lists several queues");
  }
}

function split(text: string): string[] {
  const names = text.split(",", MAX_QUEUES + 1).map((name) => name.trim());
  return names.length === 1 ? [text] : names.filter((name) => name !== "");
}

/** `ocr`, `[high, low]` or `high, low` */
export const queueField = z
  .union(
    [field.name.transform(split), field.list(field.name, MAX_QUEUES)],
    "must be a queue's name, or a list of names",
  )
  .superRefine(checkNames);

interface QueueFields {
  readonly queue?: readonly string[] | undefined;
  readonly deadLetterQueue?: string | undefined;
}

export function queueNamesOf(
  { queue: names = [], deadLetterQueue }: QueueFields,
  pool: string,
): Pick<PoolSpec, "queue" | "lowerQueues" | "deadLetterQueue"> {
  const [queue = pool, ...lower] = names;
  return { queue, lowerQueues: lower.length > 0 ? lower : undefined, deadLetterQueue };
}
