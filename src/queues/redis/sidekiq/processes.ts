import { z } from "zod";
import { parseJson } from "../../replies.js";
import { epochMs } from "../../timestamps.js";
import { optionalText, type Round, texts } from "../round.js";

/** Past this many, running jobs count as hidden. */
const MAX_PROCESSES_READ = 5_000;
/** Each heartbeat gives a process's key this long to live, so its age needs no clock. */
const KEY_LIFETIME_MS = 60_000;
/** Three heartbeats of Sidekiq 7. */
const DEAD_AFTER_MS = 30_000;

const infoSchema = z.object({ hostname: z.string(), queues: z.array(z.string()) });
const workSchema = z.object({ queue: z.string(), run_at: z.number() });

export interface Process {
  /** `$DYNO`, or else its machine's name. */
  readonly name: string;
  readonly queues: readonly string[];
  readonly jobs: readonly { readonly queue: string; readonly startedAtMs: number }[];
}

/** The live processes, as of their last heartbeats. Takes two round trips. */
export async function readProcesses(round: Round, prefix: string): Promise<Process[] | undefined> {
  const ids = await round.ask(texts, "srandmember", `${prefix}processes`, MAX_PROCESSES_READ + 1);
  if (ids.length > MAX_PROCESSES_READ) return undefined;
  return (await Promise.all(ids.map((id) => readProcess(round, prefix + id)))).flat();
}

async function readProcess(round: Round, key: string): Promise<Process[]> {
  const [lifetimeMs, json, ...work] = await Promise.all([
    round.ask(z.number(), "pttl", key),
    round.ask(optionalText, "hget", key, "info"),
    // The hash was renamed in Sidekiq 6.4.2.
    round.ask(texts, "hvals", `${key}:work`),
    round.ask(texts, "hvals", `${key}:workers`),
  ]);
  const info = parseJson(infoSchema, json);
  if (!info || KEY_LIFETIME_MS - lifetimeMs > DEAD_AFTER_MS) return [];
  const jobs = work
    .flat()
    .flatMap((entry) => parseJson(workSchema, entry) ?? [])
    .map(({ queue, run_at }) => ({ queue, startedAtMs: epochMs(run_at) }));
  return [{ name: info.hostname, queues: info.queues, jobs }];
}
