import { z } from "zod";
import { InputError } from "../../../model/problems.js";
import type { FailedTasks } from "../../../ports/queues.js";
import { excerpt } from "../../replies.js";
import { optionalNumber, optionalText, type Round, texts } from "../round.js";

const RETRIES_PER_CALL = 500;

/**
 * Moves the given jobs from failed to waiting, each all at once, and wakes a worker. It leaves the children of flows,
 * whose parents count their failures, and gives -1 for a paused queue, whose layout differs between versions.
 */
const RETRY = `
local failed, wait, meta, marker, events = unpack(KEYS)
if redis.call("HEXISTS", meta, "paused") == 1 then return -1 end
local moved = 0
for at = 2, #ARGV do
  local id = ARGV[at]
  local job = ARGV[1] .. id
  if redis.call("HEXISTS", job, "parentKey") == 0 and redis.call("ZREM", failed, id) == 1 then
    redis.call("HDEL", job, "failedReason", "finishedOn", "processedOn")
    redis.call("LPUSH", wait, id)
    redis.call("XADD", events, "*", "event", "waiting", "jobId", id, "prev", "failed")
    moved = moved + 1
  end
end
if moved > 0 then redis.call("ZADD", marker, 0, "0") end
return moved`;

const failedFields = z.tuple([optionalText, optionalText, optionalNumber, optionalNumber, optionalNumber]);

export async function lastCause(round: Round, base: string, id: string | undefined): Promise<string | undefined> {
  const reason = id && (await round.ask(optionalText, "hget", base + id, "failedReason"));
  return reason ? excerpt(reason) : undefined;
}

/** The latest first. */
export async function listFailed(round: Round, base: string, limit: number): Promise<FailedTasks> {
  const [count, ids] = await Promise.all([
    round.count("zcard", `${base}failed`),
    round.ask(texts, "zrevrange", `${base}failed`, 0, limit - 1),
  ]);
  const tasks = ids.map(async (id) => {
    const names = ["data", "failedReason", "finishedOn", "atm", "attemptsMade"];
    const [data, reason, atMs, attempts, attemptsBefore5] = await round.ask(failedFields, "hmget", base + id, ...names);
    return {
      id,
      payload: excerpt(data ?? ""),
      cause: reason ? excerpt(reason) : undefined,
      attempts: attempts ?? attemptsBefore5 ?? undefined,
      failedAtMs: atMs ?? undefined,
    };
  });
  return { count, tasks: await Promise.all(tasks) };
}

/** Retries those that have failed by now, so that it ends however fast they fail again. */
export async function retryFailed(round: Round, base: string): Promise<number> {
  const keys = ["failed", "wait", "meta", "marker", "events"].map((key) => base + key);
  const ids = await round.ask(texts, "zrange", `${base}failed`, 0, -1);
  let total = 0;
  for (let from = 0; from < ids.length; from += RETRIES_PER_CALL) {
    const some = ids.slice(from, from + RETRIES_PER_CALL);
    const moved = await round.ask(z.number(), "eval", RETRY, keys.length, ...keys, base, ...some);
    if (moved < 0) throw new InputError(`the BullMQ queue is paused: resume it first (${total} jobs were retried)`);
    total += moved;
  }
  return total;
}
