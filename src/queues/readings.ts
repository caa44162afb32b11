import { z } from "zod";
import { messageOf, type Problem } from "../model/problems.js";
import { validate } from "../model/validation.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { QueueReading } from "../ports/queues.js";

const MAX_POOLS_NAMED = 10;

export const count = z.number().int().nonnegative();

export function unknownReading(error: unknown): QueueReading {
  return { kind: "unknown", cause: messageOf(error) };
}

/** Validates what a service answered. The error names the first field at fault and quotes no value. */
export function parseReply<T>(schema: z.ZodType<T>, reply: unknown, service: string): T {
  return validate(schema, reply, (problem) => new Error(`${service} gave an answer that cannot be read (${problem})`));
}

/** One problem for each distinct message, with the pools that it concerns. */
export function problemsByMessage(
  severity: Problem["severity"],
  messagesByPool: Iterable<readonly [pool: string, message: string]>,
): Problem[] {
  const poolsByMessage = new Map<string, string[]>();
  for (const [pool, message] of messagesByPool) {
    poolsByMessage.set(message, [...(poolsByMessage.get(message) ?? []), pool]);
  }
  return [...poolsByMessage].map(([message, pools]) => ({ severity, message: `${named(pools)}: ${message}` }));
}

/** What `check` says of pools whose figures cannot be read. */
export async function readingProblems(
  pools: readonly PoolSpec[],
  reading: Promise<ReadonlyMap<string, QueueReading>>,
): Promise<Problem[]> {
  const readings = await reading.catch((error) => pools.map(({ name }) => [name, unknownReading(error)] as const));
  return problemsByMessage(
    "error",
    [...readings].flatMap(([pool, found]) => (found.kind === "known" ? [] : [[pool, found.cause] as const])),
  );
}

function named(pools: readonly string[]): string {
  const more = pools.length > MAX_POOLS_NAMED ? ` and ${pools.length - MAX_POOLS_NAMED} more` : "";
  return `${pools.length === 1 ? "pool" : "pools"} ${pools.slice(0, MAX_POOLS_NAMED).join(", ")}${more}`;
}
