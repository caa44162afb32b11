import { InputError } from "../../../model/problems.js";
import type { Template } from "../../../ports/pool-spec.js";
import type { Adoption } from "../../backend.js";
import type { KubeApi } from "../api/api.js";
import { fromDeployment, readDeployment } from "../pools/blueprint.js";
import { refuseIfAutoscaled } from "./autoscalers.js";

export async function describeAdoption(api: KubeApi, wanted: Template): Promise<Adoption> {
  if (wanted.group !== undefined) throw new InputError("--group: a Deployment has no groups; --task names a container");
  const deployment = await readDeployment(api, wanted);
  await refuseIfAutoscaled(api, wanted.job);
  const { worker } = fromDeployment(deployment, wanted);
  const template = { job: wanted.job, namespace: api.namespace, task: worker.name };
  return {
    template: { ...template, adoptedCount: deployment.spec.replicas ?? 1 },
    defaultNamespace: api.namespace,
    min: undefined,
    max: undefined,
    killSignal: undefined,
  };
}
