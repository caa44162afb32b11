import { formatDuration } from "../../model/format.js";
import type { PoolFailures } from "../../queues/pools/failed.js";
import { table } from "./output.js";

const PAYLOAD_WIDTH = 60;

export function failedTable(tasks: PoolFailures["tasks"], nowMs: number): string {
  const rows = tasks.map(({ id, queue, failedAtMs, attempts, payload, cause }) => [
    id,
    queue,
    failedAtMs === undefined ? "" : `${formatDuration(Math.max(0, nowMs - failedAtMs))} ago`,
    attempts ?? "",
    payload.length > PAYLOAD_WIDTH ? `${payload.slice(0, PAYLOAD_WIDTH - 1)}…` : payload,
    cause ?? "",
  ]);
  return table(["TASK", "QUEUE", "FAILED", "ATTEMPTS", "PAYLOAD", "CAUSE"], rows);
}
