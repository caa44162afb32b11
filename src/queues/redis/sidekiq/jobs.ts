import { z } from "zod";
import { lenient, parseJson } from "../../replies.js";
import { type Round, texts } from "../round.js";

/** Clients in other languages write jobs too, and one with an odd field must still count. */
const jobSchema = z.object({
  queue: z.string(),
  jid: lenient(z.string()),
  class: lenient(z.string()),
  /** The class that Active Job has wrapped. */
  wrapped: lenient(z.string()),
  args: z.unknown().optional(),
  /** In seconds up to Sidekiq 7, and in milliseconds from 8. */
  enqueued_at: lenient(z.number()),
  retry_count: lenient(z.number()),
  error_class: lenient(z.string()),
  error_message: lenient(z.string()),
});

export type Job = z.infer<typeof jobSchema>;

export const parseJob = (json: string | null): Job | undefined => parseJson(jobSchema, json);

export interface TimedJob {
  readonly job: Job;
  readonly json: string;
  /** When it is due, or when it died. */
  readonly atMs: number;
}

export interface JobSet {
  /** Each earliest first. */
  readonly byQueue: ReadonlyMap<string, readonly TimedJob[]>;
  readonly size: number;
  readonly firstAtMs: number | undefined;
}

/** A range of `schedule`, `retry` or `dead`. All queues share these sorted sets, and only a job's JSON names its queue. */
export async function readJobSet(round: Round, ...command: Parameters<Round["count"]>): Promise<JobSet> {
  const flat = await round.ask(texts, ...command, "withscores");
  const byQueue = new Map<string, TimedJob[]>();
  for (let at = 0; at < flat.length; at += 2) {
    const json = flat[at] ?? "";
    const job = parseJob(json);
    if (!job) continue;
    const jobs = byQueue.get(job.queue) ?? [];
    jobs.push({ job, json, atMs: Number(flat[at + 1]) * 1000 });
    byQueue.set(job.queue, jobs);
  }
  return { byQueue, size: flat.length / 2, firstAtMs: flat.length > 0 ? Number(flat[1]) * 1000 : undefined };
}
