import { inflateSync } from "node:zlib";
import { z } from "zod";
import type { FailedTasks } from "../../../ports/queues.js";
import { excerpt } from "../../replies.js";
import { optionalText, type Round, texts } from "../round.js";

const RETRIES_PER_CALL = 500;
const MAX_TRACEBACK_BYTES = 1024 * 1024;

/** What RQ's own `requeue` does, for each job all at once. A job that has expired is only forgotten. */
const RETRY = `
local failed, queue, queues = unpack(KEYS)
local moved = 0
for at = 2, #ARGV do
  local job = "rq:job:" .. ARGV[at]
  if redis.call("ZREM", failed, ARGV[at]) == 1 and redis.call("EXISTS", job) == 1 then
    redis.call("HSET", job, "status", "queued", "enqueued_at", ARGV[1], "started_at", "", "ended_at", "")
    redis.call("PERSIST", job)
    redis.call("RPUSH", queue, ARGV[at])
    moved = moved + 1
  end
end
redis.call("SADD", queues, queue)
return moved`;

const results = z.array(z.tuple([z.string(), texts]));

/** A job's score in the registry is when it expires, or -1 for never. Only a running worker removes expired ones. */
export async function readFailed(round: Round, queue: string, limit: number) {
  const [key, unexpired] = [`rq:failed:${queue}`, `(${Date.now() / 1000}`];
  const [expiring, lasting, ...ids] = await Promise.all([
    round.count("zcount", key, unexpired, "+inf"),
    round.count("zcount", key, -1, -1),
    round.ask(texts, "zrevrangebyscore", key, "+inf", unexpired, "limit", 0, limit),
    round.ask(texts, "zrevrangebyscore", key, -1, -1, "limit", 0, limit),
  ]);
  return { count: expiring + lasting, ids: ids.flat().slice(0, limit) };
}

/** The last line of the traceback in a job's latest result. */
export async function readCause(round: Round, id: string): Promise<string | undefined> {
  const [[, fields = []] = []] = await round.ask(results, "xrevrange", `rq:results:${id}`, "+", "-", "count", 1);
  const packed = Buffer.from(fields[fields.indexOf("exc_string") + 1] ?? "", "base64");
  try {
    const traceback = inflateSync(packed, { maxOutputLength: MAX_TRACEBACK_BYTES }).toString();
    return excerpt(traceback.trim().split("\n").at(-1) ?? "");
  } catch {
    return undefined;
  }
}

export async function listFailed(round: Round, queue: string, limit: number): Promise<FailedTasks> {
  const { count, ids } = await readFailed(round, queue, limit);
  const tasks = ids.map(async (id) => {
    const [[description, endedAt], cause] = await Promise.all([
      round.ask(z.array(optionalText), "hmget", `rq:job:${id}`, "description", "ended_at"),
      readCause(round, id),
    ]);
    return { id, payload: excerpt(description ?? ""), cause, failedAtMs: Date.parse(endedAt ?? "") || undefined };
  });
  return { count, tasks: await Promise.all(tasks) };
}

/** Retries those that have failed by now, so that it ends however fast they fail again. */
export async function retryFailed(round: Round, queue: string): Promise<number> {
  const keys = [`rq:failed:${queue}`, `rq:queue:${queue}`, "rq:queues"];
  const ids = await round.ask(texts, "zrange", `rq:failed:${queue}`, 0, -1);
  const now = new Date().toISOString().replace("Z", "000Z");
  let total = 0;
  for (let from = 0; from < ids.length; from += RETRIES_PER_CALL) {
    total += await round.count("eval", RETRY, keys.length, ...keys, now, ...ids.slice(from, from + RETRIES_PER_CALL));
  }
  return total;
}
