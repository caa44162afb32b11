import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeApi } from "../../../src/clusters/kubernetes/api/api.js";
import { Mirror } from "../../../src/clusters/kubernetes/api/mirror.js";
import type { Pod } from "../../../src/clusters/kubernetes/api/objects.js";
import { waitFor } from "../wait.js";
import { podPath, StandInPod } from "./stand-in-pod.js";

const HEARTBEAT_MS = 2000;
const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

export interface StandInNode {
  name: string;
  cpu?: number;
  memory?: string;
  gpu?: number;
  pods?: number;
  labels?: Record<string, string>;
  taints?: object[];
}

const renewal = () => ({ renewTime: new Date().toISOString().replace("Z", "000Z") });

/** What the control plane sees of kubelets: nodes that send heartbeats, run their pods and serve those pods' logs. */
export class StandInNodes {
  readonly #api: KubeApi;
  readonly #folder: string;
  readonly #heard = new Set<string>();
  readonly #running = new Map<string, StandInPod>();
  readonly #pods: Mirror<Pod, Pod>;
  #logServer: Server | undefined;
  #heartbeats: NodeJS.Timeout | undefined;

  constructor(api: KubeApi, folder: string) {
    this.#api = api;
    this.#folder = folder;
    this.#pods = new Mirror(api, { path: "/api/v1/pods", summarize: (pod) => this.#sync(pod) });
  }

  async start(tls: { cert: Buffer; key: Buffer }) {
    this.#logServer = createServer(tls, (request, response) => void this.#serveLog(request.url, response));
    await once(this.#logServer.listen(0, "127.0.0.1"), "listening");
    await this.#pods.follow();
    this.#heartbeats = setInterval(() => {
      this.#pods.follow().catch(() => {});
      for (const name of this.#heard) this.#api.patch(`${LEASES}/${name}`, { spec: renewal() }).catch(() => {});
    }, HEARTBEAT_MS);
  }

  /** Resolves once the scheduler may use it. */
  async add({ name, cpu = 4, memory = "8Gi", gpu = 0, pods = 110, labels, taints }: StandInNode) {
    const allocatable = { cpu: `${cpu}`, memory, pods: `${pods}`, "nvidia.com/gpu": `${gpu}` };
    const now = new Date().toISOString();
    const status = {
      ...{ allocatable, capacity: allocatable, addresses: [{ type: "InternalIP", address: "127.0.0.1" }] },
      daemonEndpoints: { kubeletEndpoint: { Port: (this.#logServer.address() as AddressInfo).port } },
      conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: now, lastTransitionTime: now }],
    };
    const metadata = { name, labels: { "kubernetes.io/hostname": name, ...labels } };
    await this.#api.send("POST", LEASES, { body: { metadata: { name }, spec: renewal() } });
    this.#heard.add(name);
    await this.#api.send("POST", "/api/v1/nodes", { body: { metadata, spec: { taints }, status } });
    const isTainted = async () => JSON.stringify(await this.#api.find(`/api/v1/nodes/${name}`)).includes("not-ready");
    await waitFor(`${name} to be ready`, async () => !(await isTainted()));
  }

  /** The node falls silent and its processes die. Its pods stay as they were last reported. */
  async powerOff(name: string) {
    this.#heard.delete(name);
    const running = [...this.#running.values()].filter(({ pod }) => pod.spec.nodeName === name);
    for (const pod of running) pod.kill();
    await Promise.all(running.map(({ ended }) => ended));
  }

  /** Takes a node and all its pods out of the cluster. */
  async remove(name: string) {
    await this.powerOff(name);
    for (const path of ["/api/v1/nodes", LEASES]) await this.#api.send("DELETE", `${path}/${name}`, { accept: [404] });
    for (const pod of [...this.#pods.values()].filter(({ spec }) => spec.nodeName === name)) {
      await this.#api.send("DELETE", podPath(pod), { body: { gracePeriodSeconds: 0 }, accept: [404] });
    }
  }

  async stop() {
    clearInterval(this.#heartbeats);
    this.#pods.close();
    await Promise.all([...this.#heard].map((name) => this.powerOff(name)));
    this.#logServer?.close().closeAllConnections();
  }

  #sync(pod: Pod) {
    const { metadata, spec } = pod;
    if (!this.#heard.has(spec.nodeName)) return pod;
    if (!this.#running.has(metadata.uid)) {
      const logFile = join(this.#folder, `${metadata.uid}.log`);
      this.#running.set(
        metadata.uid,
        new StandInPod(this.#api, pod, logFile, (write) => this.#tell(spec.nodeName, write)),
      );
    }
    this.#running.get(metadata.uid).update(pod);
    return pod;
  }

  /** Tries until the server has answered, or the node is off. */
  async #tell(node: string, write: () => Promise<unknown>) {
    while (
      this.#heard.has(node) &&
      (await write().then(
        () => false,
        ({ status = 500 }) => status >= 429,
      ))
    )
      await sleep(200);
  }

  /** `/containerLogs/NAMESPACE/POD/CONTAINER`, which the API server calls. */
  async #serveLog(url: string, response) {
    const { pathname, searchParams } = new URL(url, "https://127.0.0.1");
    const [, , namespace, name] = pathname.split("/");
    const running = [...this.#running.values()].findLast(
      ({ pod: { metadata } }) => metadata.namespace === namespace && metadata.name === name,
    );
    const read = () => (existsSync(running?.logFile) ? readFileSync(running.logFile, "utf8") : "");
    let sent = read();
    response.write(
      sent
        .split(/(?<=\n)/)
        .slice(-Number(searchParams.get("tailLines")))
        .join(""),
    );
    for (let goesOn = searchParams.get("follow") === "true"; goesOn; ) {
      goesOn = !running.isOver && !response.destroyed;
      await sleep(50);
      const all = read();
      response.write(all.slice(sent.length));
      sent = all;
    }
    response.end();
  }
}
