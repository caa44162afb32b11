import { z } from "zod";
import { count } from "../readings.js";
import type { Layout, Round } from "./round.js";

/** Where Redis cannot give a group's lag, entries are fetched to be counted, up to this many. */
const MAX_ENTRIES_COUNTED = 1_000;

/** `XINFO` writes an object as a flat list of names and values. */
const fields = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z
    .array(z.unknown())
    .transform((list) => Object.fromEntries(list.flatMap((name, at) => (at % 2 === 0 ? [[name, list[at + 1]]] : []))))
    .pipe(z.object(shape));

const streamInfo = fields({ length: count, "entries-added": count.optional() });
const groupInfo = fields({
  name: z.string(),
  pending: count,
  "last-delivered-id": z.string(),
  "entries-read": count.nullish(),
  lag: count.nullish().catch(null),
});
const consumerInfo = fields({ name: z.string(), pending: count });

export const stream: Layout = {
  // Only if the workers claim abandoned entries, which cannot be seen from here.
  redelivers: () => false,

  async read({ queue, source }, round) {
    const key = `${source.prefix ?? ""}${queue}`;
    const { info, group } = await readGroup(round, key, source.group);
    const [consumers, lag] = await Promise.all([
      round.ask(z.array(consumerInfo), "xinfo", "consumers", key, group.name),
      group.lag ?? countAfter(round, key, group["last-delivered-id"]),
    ]);
    const delivered = group["entries-read"];
    return {
      reading: {
        kind: "known",
        // Some versions count entries that were trimmed away unread.
        ready: Math.min(lag, info.length),
        inFlight: group.pending,
        published: info["entries-added"],
        completed: typeof delivered === "number" ? Math.max(0, delivered - group.pending) : undefined,
        activity: new Map(consumers.map(({ name, pending }) => [name, { tasks: pending }])),
      },
    };
  },
};

async function readGroup(round: Round, key: string, name: string | undefined) {
  const [groups, info] = await Promise.all([
    round.ask(z.array(groupInfo), "xinfo", "groups", key),
    round.ask(streamInfo, "xinfo", "stream", key),
  ]).catch((error: Error) => {
    throw /no such key/.test(error.message) ? new Error(`${round.label} has no stream "${key}"`) : error;
  });
  if (name === undefined && groups.length > 1) {
    throw new Error(`stream "${key}" has ${groups.length} consumer groups; name the pool's in source.group`);
  }
  const group = groups.find((candidate) => name === undefined || candidate.name === name);
  if (group) return { info, group };
  throw new Error(
    `stream "${key}" has no consumer group${name === undefined ? "" : ` "${name}"`}; ` +
      "create it, or set fallback: 1 if the workers do",
  );
}

async function countAfter(round: Round, key: string, id: string): Promise<number> {
  return (await round.ask(z.array(z.unknown()), "xrange", key, `(${id}`, "+", "count", MAX_ENTRIES_COUNTED)).length;
}
