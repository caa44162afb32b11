import { BatchClient } from "./batch/client.js";
import { DaemonClient } from "./http/daemon-client.js";

export type { BatchClient, ResultOptions, SubmitOptions, WaitOptions } from "./batch/client.js";
export { type RunOptions, runBatch } from "./batch/run.js";
export type { BatchProgress, BatchStatus } from "./tasks/rules/status.js";

/** A client for the batches of a running daemon. Give the URLs of its standbys too, and it finds the leader. */
export function connectBatches(url: string | readonly string[], { token }: { token?: string } = {}): BatchClient {
  return new BatchClient(new DaemonClient([url].flat(), { token }));
}
