import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { HttpError } from "../http/client.js";
import type { DaemonClient } from "../http/daemon-client.js";
import { counted } from "../model/format.js";
import { messageOf } from "../model/problems.js";
import { tell } from "./text/output.js";

const TASKS_PER_REQUEST = 1000;
const BYTES_PER_REQUEST = 4 * 1024 * 1024;
const REQUEST_TIMEOUT_MS = 60_000;
/** Long enough for a restart, or for a standby to take over. */
const OUTAGE_MS = 20_000;
const RETRY_MS = 500;

export interface Publication {
  readonly pool: string;
  readonly queue?: string | undefined;
  /** Random unless given. */
  readonly key?: string | undefined;
  readonly payloads: Iterable<Buffer> | AsyncIterable<Buffer>;
  /** Copies of each payload. */
  readonly count: number;
}

/** Says how many tasks it published. Each request has a key, so one whose answer is lost can be repeated. */
export async function publishAll(daemon: DaemonClient, publication: Publication): Promise<number> {
  const { pool, queue, key = randomBytes(8).toString("hex") } = publication;
  const progress = { published: 0, inDoubt: 0 };

  async function send(payloads: string[]): Promise<void> {
    const headers = { "idempotency-key": `${encodeURIComponent(key)}.${progress.published}` };
    const request = { body: { pool, queue, payloads }, headers, timeoutMs: REQUEST_TIMEOUT_MS };
    for (let giveUpAtMs: number | undefined; ; await sleep(RETRY_MS)) {
      try {
        await daemon.request("POST", "/v1/tasks", request);
        return;
      } catch (error) {
        if (!(error instanceof HttpError)) throw error;
        if ((error.body as { busy?: boolean } | undefined)?.busy) continue;
        if ((error.status ?? 500) < 500) throw error;
        const wasSent = !error.message.includes("ECONNREFUSED");
        if (wasSent) progress.inDoubt = payloads.length;
        // A daemon that is not running, or has said at once why it cannot store tasks, is not waited for.
        if (giveUpAtMs === undefined && progress.published === 0 && (!wasSent || error.status)) throw error;
        if (giveUpAtMs === undefined) tell(`${error.message.split("\n")[0]}; waiting for it`);
        giveUpAtMs ??= performance.now() + OUTAGE_MS;
        if (performance.now() > giveUpAtMs) throw error;
      }
    }
  }

  try {
    for await (const payloads of requestsOf(publication)) {
      await send(payloads);
      Object.assign(progress, { published: progress.published + payloads.length, inDoubt: 0 });
    }
    return progress.published;
  } catch (error) {
    const { published, inDoubt } = progress;
    if (published + inDoubt === 0) throw error;
    const known = published > 0 ? [`The first ${counted(published, "task")} had been published.`] : [];
    const unknown =
      inDoubt > 0
        ? [`The ${published > 0 ? "next" : "first"} ${counted(inDoubt, "task")} may have been published.`]
        : [];
    const remedy = `To publish the rest, and none twice, repeat the command with --key ${key}`;
    throw new Error(`${messageOf(error)}\n${[...known, ...unknown, remedy].join(" ")}`);
  }
}

/** Always at least one, so that the daemon judges the pool's name even when there is nothing to publish. */
async function* requestsOf({ payloads, count }: Publication): AsyncGenerator<string[]> {
  let request: string[] = [];
  let bytes = 0;
  for await (const payload of payloads) {
    for (let copy = 0; copy < count; copy++) {
      if (request.length === TASKS_PER_REQUEST || (bytes > 0 && bytes + payload.length > BYTES_PER_REQUEST)) {
        yield request;
        [request, bytes] = [[], 0];
      }
      request.push(payload.toString("base64"));
      bytes += payload.length;
    }
  }
  yield request;
}
