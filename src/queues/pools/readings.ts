import type { PoolSpec } from "../../ports/pool-spec.js";
import type { QueueReading, Staffing } from "../../ports/queues.js";
import type { Queue, QueueReport } from "../source.js";
import { type PoolQueue, poolQueues } from "./catalog.js";
import { mergeReports } from "./merge.js";
import { SharedQueue } from "./shared-queue.js";
import { markWithheld } from "./withheld.js";

/** A pool that serves a queue, and what its connection reported of it. */
interface Use {
  readonly pool: PoolSpec;
  readonly queue: PoolQueue;
  readonly report: QueueReport;
}

/** The one place where what brokers report of queues becomes the figures of pools. */
export class PoolReadings {
  /** By queue id. */
  #shared = new Map<string, SharedQueue>();

  /** By pool name. */
  from(
    reports: ReadonlyMap<Queue, QueueReport>,
    pools: readonly PoolSpec[],
    staffing?: Staffing,
  ): Map<string, QueueReading> {
    const earlier = this.#shared;
    this.#shared = new Map();
    const parts = new Map<Queue, QueueReport>(reports);
    for (const [id, uses] of readableUses(reports, pools)) {
      const serving = uses.map(({ pool }) => pool);
      const whole = markWithheld(uses[0].report, serving, staffing);
      if (uses.length > 1) this.#shared.set(id, earlier.get(id) ?? new SharedQueue());
      const divided =
        whole.reading.kind === "known" ? this.#shared.get(id)?.divide(whole.reading, serving, staffing) : undefined;
      for (const { pool, queue } of uses)
        parts.set(queue, { ...whole, reading: divided?.get(pool.name) ?? whole.reading });
    }
    return new Map(
      pools.map((pool) => {
        const { served, deadLetter } = poolQueues(pool);
        const own = served.flatMap((queue) => parts.get(queue) ?? []);
        return [pool.name, mergeReports(pool, own, deadLetter && parts.get(deadLetter))];
      }),
    );
  }
}

/** By queue id. A pool that cannot read one of its queues is held as it is, so it takes no share of any. */
function readableUses(reports: ReadonlyMap<Queue, QueueReport>, pools: readonly PoolSpec[]) {
  const usesById = new Map<string, [Use, ...Use[]]>();
  for (const pool of pools) {
    const uses = poolQueues(pool).served.flatMap((queue) => {
      const report = reports.get(queue);
      return report ? { pool, queue, report } : [];
    });
    if (uses.some(({ report }) => report.reading.kind !== "known")) continue;
    for (const use of uses) {
      if (!usesById.get(use.queue.id)?.push(use)) usesById.set(use.queue.id, [use]);
    }
  }
  return usesById;
}
