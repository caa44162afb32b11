import { formatDuration } from "../../model/format.js";
import type { Context } from "../context.js";
import type { TrackedWorker } from "../state/tracked-worker.js";
import { provingTimeMs } from "../time.js";
import { avoidNode } from "./failures/error-mode.js";

/**
 * Step 5. Every plan drops the waiting workers that it would not ask for again. But a node that seems to have room and
 * still does not place a worker would be asked for ever, so that worker is given up here. Gives how many it marked.
 */
export function dropWaitingWorkers(context: Context, unplaced: readonly TrackedWorker[]): number {
  const { state, nowMs, settings, warnings } = context;
  let marked = 0;
  for (const worker of unplaced) {
    const waitedMs = nowMs - (worker.askedAtMs ?? worker.sinceMs);
    if (waitedMs < 2 * provingTimeMs(settings)) continue;
    const detail = worker.detail ? `: ${worker.detail}` : "";
    worker.retireBecause(`its node has not placed it within ${formatDuration(waitedMs)}${detail}`);
    warnings.raise(
      `placing ${worker.pool}`,
      `Node ${state.nodes.nameOf(worker.node)} does not place workers of ${worker.pool}${detail}`,
    );
    avoidNode(context, state.pool(worker.pool), worker.node);
    marked++;
  }
  return marked;
}
