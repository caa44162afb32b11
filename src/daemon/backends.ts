import { LocalCluster } from "../clusters/local/cluster.js";
import { MarathonCluster } from "../clusters/marathon/cluster.js";
import { NomadCluster } from "../clusters/nomad/cluster.js";
import { MEGABYTE, readTextFile } from "../config/parsing/text-file.js";
import type { Settings } from "../config/settings/settings.js";
import type { Problem } from "../model/problems.js";
import type { Clock } from "../ports/clock.js";
import type { Cluster } from "../ports/cluster.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { Queues } from "../ports/queues.js";
import { EmbeddedQueues } from "../queues/embedded/queues.js";
import { QueueRouter } from "../queues/router.js";
import { advertisedUrls } from "../server/address.js";
import { nomadOptions } from "./nomad-options.js";

export const systemClock: Clock = { nowMs: Date.now, monotonicMs: () => performance.now() };

/** Connects to nothing yet. A local cluster that is not `readOnly` ends its workers when it is closed. */
export function openCluster(settings: Settings, { readOnly }: { readonly readOnly: boolean }): Cluster {
  const { cluster, stateDir } = settings;
  const advertiseUrls = advertisedUrls(settings);
  switch (cluster.type) {
    case "local":
      return new LocalCluster({ stateDir, nodes: cluster.localNodes, readOnly });
    case "nomad":
      return new NomadCluster({ ...nomadOptions(settings), advertiseUrls });
    case "marathon": {
      const ca = cluster.caFile && readTextFile(cluster.caFile, MEGABYTE);
      return new MarathonCluster({ ...cluster, url: cluster.url ?? "", ca, advertiseUrls });
    }
  }
}

/** Without the daemon's own `embedded`, the task store is only read. */
export function openQueues(
  settings: Settings,
  embedded: Queues = EmbeddedQueues.readOnly(settings.tasks.store),
): Queues {
  return new QueueRouter({ embedded, maxDurationMs: settings.tasks.maxDurationMs });
}

export function checkQueues(settings: Settings, specs: readonly PoolSpec[], embedded?: Queues): Promise<Problem[]> {
  const queues = openQueues(settings, embedded);
  return queues.check(specs).finally(() => queues.close());
}
