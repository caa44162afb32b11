import { hasStatus } from "../../http/client.js";
import type { Launch } from "../../ports/cluster.js";
import type { KubeApi } from "./api/api.js";
import { type KubeObject, type OwnerReference, type Pod, referenceTo } from "./api/objects.js";
import { refusalOf } from "./api/refusals.js";
import { SharedObject } from "./api/shared-object.js";
import { ANNOTATIONS, type Owner } from "./marks.js";
import type { Blueprint } from "./pools/blueprint.js";
import { type PodContext, SECRET_GATE, secretData, workerPod } from "./pools/worker-pod.js";

/** The ConfigMap may be deleted and made again, and a pod whose owner is gone is deleted at once. */
const TRUST_CONTROLLER_MS = 1000;

/** Creates and deletes our pods. */
export class PodWriter {
  readonly #api: KubeApi;
  readonly #owner: Owner;
  #controller: { readonly reference: Promise<OwnerReference>; readonly atMs: number } | undefined;

  constructor(api: KubeApi, owner: Owner) {
    this.#api = api;
    this.#owner = owner;
  }

  /**
   * An empty ConfigMap owns all our pods. So `kubectl drain` evicts them without `--force`, no ReplicaSet adopts them,
   * and deleting it ends them all.
   */
  controller(): Promise<OwnerReference> {
    if (!this.#controller || performance.now() - this.#controller.atMs > TRUST_CONTROLLER_MS) {
      this.#controller = { reference: this.#findController(), atMs: performance.now() };
    }
    return this.#controller.reference;
  }

  /** The pod comes first and owns its Secret, so that no Secret is ever left behind, and we need not read any. */
  async start(blueprint: Blueprint, launch: Launch, context: Omit<PodContext, "owner">): Promise<void> {
    const body = workerPod(blueprint, launch, { ...context, owner: this.#owner });
    const pod = await this.#api.send<Pod>("POST", this.#api.path("pods"), { body }).catch(async (error) => {
      // Under a full quota a repeated request is refused, rather than called a conflict.
      const earlier = hasStatus(error, 409) || hasStatus(error, 403) ? await this.find(launch.id) : undefined;
      if (!earlier) throw error;
      return earlier;
    });
    if (!pod.spec.schedulingGates?.some(({ name }) => name === SECRET_GATE)) return;
    const path = this.#api.path("pods", pod.metadata.name);
    try {
      await this.#createSecret(pod, launch);
      await this.#api.patch(path, { spec: { schedulingGates: [{ $patch: "delete", name: SECRET_GATE }] } });
    } catch (error) {
      // Once the pod is listed nobody asks for it again, so it is marked as failed, with the cause.
      const annotations = { [ANNOTATIONS.failure]: `its Secret could not be set up: ${refusalOf(error)}` };
      await this.#api.patch(path, { metadata: { annotations } });
    }
  }

  /** A worker's pod as it is now, if it bears our mark. */
  async find(workerId: string): Promise<Pod | undefined> {
    const pod = await this.#api.find<Pod>(this.#api.path("pods", this.#owner.nameOf(workerId)));
    return pod && this.#owner.workerIdOf(pod.metadata) === workerId ? pod : undefined;
  }

  /** The kubelet sends SIGTERM now, and SIGKILL after the grace period. It obeys only the first such request. */
  async delete({ name, uid }: { readonly name: string; readonly uid: string }, gracePeriodSeconds: number) {
    const body = { gracePeriodSeconds, preconditions: { uid } };
    await this.#api.send("DELETE", this.#api.path("pods", name), { body, accept: [404, 409] });
  }

  async #findController(): Promise<OwnerReference> {
    const object = new SharedObject<KubeObject>(this.#api, this.#owner, "configmaps", "workers");
    const map = (await object.read()) ?? (await object.replace(undefined, {})) ?? (await object.read());
    if (!map) throw new Error(`the ConfigMap ${object.name} was deleted as soon as it was made`);
    return { ...referenceTo("ConfigMap", map), controller: true };
  }

  #createSecret(pod: Pod, launch: Launch): Promise<unknown> {
    const metadata = {
      name: pod.metadata.name,
      labels: this.#owner.labels,
      ownerReferences: [referenceTo("Pod", pod)],
    };
    const body = { metadata, immutable: true, stringData: secretData(launch) };
    return this.#api.send("POST", this.#api.path("secrets"), { body, accept: [409] });
  }
}
