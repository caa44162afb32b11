import { addAbortSignal, type Readable } from "node:stream";
import { HttpError } from "../../http/client.js";
import type { LogRequest, OutputStream } from "../../ports/cluster.js";
import { NomadApi } from "./api/api.js";
import type { NomadConnection } from "./api/connection.js";
import type { Allocation } from "./api/replies.js";

const READ_TIMEOUT_MS = 10_000;
/** Nomad sends no headers until a followed task has written something. */
const FOLLOW_TIMEOUT_MS = 24 * 86_400_000;

export interface TaskRef {
  readonly allocation: Allocation;
  readonly task: string;
}

async function readStream(api: NomadApi, { allocation, task }: TaskRef, type: OutputStream, request: LogRequest) {
  const { tailBytes, follow } = request;
  const signal = follow ?? AbortSignal.timeout(READ_TIMEOUT_MS);
  const query = { task, type, origin: "end", offset: tailBytes, plain: true, follow: follow !== undefined };
  try {
    const { body } = await api.send("GET", `/v1/client/fs/logs/${encodeURIComponent(allocation.ID)}`, {
      query: { ...query, namespace: allocation.Namespace },
      // A compressed stream would be held back until it has filled a block.
      headers: { "Accept-Encoding": "identity" },
      responseType: "stream",
      timeoutMs: follow && FOLLOW_TIMEOUT_MS,
      signal,
    });
    for await (const bytes of addAbortSignal(signal, body as Readable)) request.onOutput(type, bytes);
  } catch (error) {
    if (follow?.aborted) return;
    if (!(error instanceof HttpError) || error.status === undefined) throw error;
    const refusal = Buffer.concat(await addAbortSignal(signal, error.body as Readable).toArray()).toString();
    if (/not started yet/.test(refusal)) return;
    if (!/permission denied/i.test(refusal)) throw new Error(`Nomad gives no output: ${refusal.slice(0, 200).trim()}`);
    throw new Error(`Nomad: the token needs read-logs in the namespace "${allocation.Namespace}"`);
  }
}

/** On connections of its own, because a stream that is followed would hold one of the scaler's for good. */
export async function readLogs(connection: NomadConnection, task: TaskRef, request: LogRequest): Promise<void> {
  const api = new NomadApi(connection);
  try {
    await Promise.all([readStream(api, task, "stdout", request), readStream(api, task, "stderr", request)]);
  } finally {
    api.close();
  }
}
