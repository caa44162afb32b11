import { addAbortSignal, type Readable } from "node:stream";
import { hasStatus } from "../../http/client.js";
import type { LogRequest } from "../../ports/cluster.js";
import type { KubeApi } from "./api/api.js";

/** Kubernetes counts a log's end in lines. */
const BYTES_PER_LINE = 80;
const TIMEOUT_MS = 10_000;

/** The kubelet merges a container's two streams. */
export async function streamLog(api: KubeApi, pod: string, container: string | undefined, request: LogRequest) {
  const { tailBytes, follow, onOutput } = request;
  const query = { container, tailLines: Math.ceil(tailBytes / BYTES_PER_LINE), follow: follow && true };
  try {
    const path = `${api.path("pods", pod)}/log`;
    const stream = await api.send<Readable>("GET", path, { query, responseType: "stream", signal: follow });
    for await (const bytes of addAbortSignal(follow ?? AbortSignal.timeout(TIMEOUT_MS), stream))
      onOutput("stderr", bytes);
  } catch (error) {
    // 400 is the answer for a container that has not started.
    if (!follow?.aborted && !hasStatus(error, 400) && !hasStatus(error, 404)) throw error;
  }
}
