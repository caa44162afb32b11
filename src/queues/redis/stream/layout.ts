import { z } from "zod";
import { count } from "../../replies.js";
import { ageMs } from "../../timestamps.js";
import type { Layout } from "../kind.js";
import type { Round } from "../round.js";
import type { StreamSource } from "./settings.js";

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
const consumerInfo = fields({ name: z.string(), pending: count, idle: z.number() });
const entries = z.array(z.tuple([z.string(), z.unknown()]));

export const layout: Layout<StreamSource> = {
  async read({ name: queue, source, isDeadLetter }, round) {
    const key = `${source.prefix ?? ""}${queue}`;
    if (isDeadLetter) return { reading: { kind: "known", ready: await round.count("xlen", key), inFlight: 0 } };
    const { info, group } = await readGroup(round, key, source.group);
    const wanted = typeof group.lag === "number" ? Math.min(group.lag, 1) : MAX_ENTRIES_COUNTED;
    const [consumers, unread] = await Promise.all([
      round.ask(z.array(consumerInfo), "xinfo", "consumers", key, group.name),
      wanted === 0 ? [] : round.ask(entries, "xrange", key, `(${group["last-delivered-id"]}`, "+", "count", wanted),
    ]);
    const delivered = group["entries-read"];
    return {
      reading: {
        kind: "known",
        // Some versions count entries that were trimmed away unread.
        ready: Math.min(group.lag ?? unread.length, info.length),
        inFlight: group.pending,
        published: info["entries-added"],
        completed: typeof delivered === "number" ? Math.max(0, delivered - group.pending) : undefined,
        activity: new Map(consumers.map(({ name, pending }) => [name, { tasks: pending }])),
        // An id begins with the time at which its entry was added, unless the producer chose it.
        oldestReadyMs: ageMs([Number.parseInt(unread[0]?.[0] ?? "", 10)], Date.now()),
      },
      holders: consumers.map(({ name, pending, idle }) => ({ name, tasks: pending, silentForMs: idle })),
      claimAfterMs: source.claimAfter,
      abandonedAdvice: "If the workers claim such entries, set source.claimAfter to the idle time after which they do",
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
