import { InputError, messageOf } from "../../../model/problems.js";
import type { Template } from "../../../ports/pool-spec.js";
import type { Adoption } from "../../backend.js";
import { NomadApi } from "../api/api.js";
import type { NomadConnection } from "../api/connection.js";
import { findJob } from "../api/job.js";
import { type Source, sourceOf, templateRef } from "../templates/template.js";
import { INDEX_ADVICE } from "../templates/template-check.js";

/** Changes nothing. Throws an `InputError` for a job that cannot be adopted. */
export async function describeAdoption(connection: NomadConnection, wanted: Template): Promise<Adoption> {
  const api = new NomadApi(connection);
  const ref = templateRef(wanted, api.namespace);
  const found = await findJob(api, ref).finally(() => api.close());
  let source: Source;
  try {
    source = sourceOf(ref, found, wanted);
  } catch (error) {
    throw new InputError(messageOf(error).replace("set template.", "set --"));
  }
  const { job, group, task } = source;
  if (job.Type !== "service" || job.Stop) {
    const fault = job.Stop ? "stopped" : `a ${job.Type} job`;
    throw new InputError(`"${job.ID}" is ${fault}, so there is nothing to hand over: name it as a pool's template`);
  }
  return {
    template: { job: job.ID, namespace: job.Namespace, group: group.Name, task: task.Name, adoptedCount: group.Count },
    defaultNamespace: api.namespace,
    min: group.Scaling?.Min,
    max: group.Scaling?.Max,
    warnings: group.Count > 1 ? [`should the job's program tell its instances apart, note that ${INDEX_ADVICE}`] : [],
    killSignal: task.KillSignal?.toUpperCase() || undefined,
  };
}
