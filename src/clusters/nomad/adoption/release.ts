import { isOverdue, type Releaser } from "../../release.js";
import { isLive, readObstacles } from "../api/allocations.js";
import { jobKey, NomadApi } from "../api/api.js";
import { findJob } from "../api/job.js";
import type { Allocation } from "../api/replies.js";
import { NomadCluster, type NomadOptions } from "../cluster.js";
import { Signals } from "../signals.js";
import { templateRef } from "../templates/template.js";
import { AdoptedJob, inStoppingOrder } from "./handover.js";

export function nomadReleaser(options: NomadOptions): Releaser {
  const { connection, maxDurationMs } = options;
  const api = new NomadApi(connection);
  const signals = new Signals(api);

  const restore: Releaser["restore"] = async (template, count, { pillSignal }) => {
    if (!(await findJob(api, templateRef(template, api.namespace)))) return undefined;
    const adopted = new AdoptedJob(api, template);
    const { job, group, task } = await adopted.restore(count);

    async function endDetached({ ID }: Allocation): Promise<void> {
      const allocation = await adopted.detach(ID);
      if (!allocation) return;
      const recipient = { allocation, task: task.Name, signal: pillSignal };
      const mustEnd = isOverdue(signals.pilledAtMs(recipient), maxDurationMs);
      await (mustEnd ? signals.kill(recipient) : signals.pill(recipient));
    }

    async function replacements() {
      const live = (await adopted.allocations()).filter((one) => one.TaskGroup === group.Name && isLive(one));
      const placed = inStoppingOrder(live, group.Name);
      const obstacles = placed.length < count ? await readObstacles(api) : undefined;
      const detached = live.filter((one) => !placed.includes(one) && one.ClientStatus !== "unknown");
      return {
        missing: Math.max(0, count - placed.filter(({ ClientStatus }) => ClientStatus === "running").length),
        lackRoom: obstacles?.get(jobKey(job.Namespace, job.ID))?.lacksRoom ?? false,
        detached: detached.map((allocation) => () => endDetached(allocation)),
      };
    }
    return { count: group.Count, replacements };
  };
  return {
    cluster: new NomadCluster(options),
    maxDurationMs,
    instance: "allocation",
    restore,
    close: () => api.close(),
  };
}
