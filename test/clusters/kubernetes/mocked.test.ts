import { describe, expect, it, onTestFinished } from "vitest";
import { KubeApi } from "../../../src/clusters/kubernetes/api/api.js";
import { KubernetesCluster } from "../../../src/clusters/kubernetes/cluster.js";
import { Owner } from "../../../src/clusters/kubernetes/marks.js";
import { workerPod } from "../../../src/clusters/kubernetes/pools/worker-pod.js";
import { ClusterView } from "../../../src/clusters/kubernetes/state/view.js";
import { poolSpec } from "../../contracts/pool-spec.js";
import { mockKubernetes, mockNode, running } from "../../support/kubernetes/mock.js";
import { listen } from "../../support/listen.js";
import { waitFor } from "../../support/wait.js";

const HOUR_MS = 3_600_000;

function worker(id: string, node: string) {
  const pool = poolSpec("p");
  const blueprint = { labels: {}, annotations: {}, worker: { name: "worker" }, spec: {} };
  const launch = { id, pool, node, shape: pool.shape, revision: "r", env: {} };
  return running(workerPod(blueprint, launch, { owner: new Owner("pw", "default"), maxDurationMs: HOUR_MS }), node);
}

async function open(nodes = ["a"], workers: string[] = []) {
  const mock = mockKubernetes();
  for (const name of nodes) mock.change("nodes", mockNode(name));
  for (const id of workers) mock.change("pods", worker(id, "a"));
  const server = await listen(mock.listener);
  const connection = { url: `http://${server.address}`, namespace: "default" };
  const cluster = new KubernetesCluster({ connection, owner: "pw", maxDurationMs: HOUR_MS });
  onTestFinished(() => cluster.close().then(server.close));
  const phases = async () => Object.fromEntries((await cluster.read([])).workers.map(({ id, phase }) => [id, phase]));
  const shows = (id: string, phase?: string) =>
    waitFor(`${id} to be ${phase}`, async () => (await phases())[id] === phase);
  const lists = () => mock.requests.filter((request) => request.includes("/pods?limit"));
  return { mock, connection, cluster, phases, shows, lists };
}

describe("following the cluster", () => {
  it("lists in pages once, and then asks for nothing", async () => {
    const { mock, cluster, shows, lists } = await open(
      ["a"],
      Array.from({ length: 1200 }, (_, n) => `w${n}`),
    );
    expect((await cluster.read([])).workers).toHaveLength(1200);
    expect(lists()).toHaveLength(3);
    const asked = mock.requests.length;
    mock.change("pods", worker("new", "a"));
    await shows("new", "running");
    expect(mock.requests).toHaveLength(asked);
  });

  it("goes on from where a watch broke, and lists again only when that history is gone", async () => {
    const { mock, phases, shows, lists } = await open(["a"], ["old"]);
    await phases();
    mock.breakWatches();
    mock.change("pods", worker("missed", "a"));
    await shows("missed", "running");
    expect(lists()).toHaveLength(1);
    mock.breakWatches();
    mock.change("pods", mock.objects.pods.get("pw-old"), "DELETED");
    mock.forgetHistory();
    await shows("old", "lost");
    expect(lists()).toHaveLength(2);
  });

  it("waits as long as a 429 asks, and starts over when a list's pages expire", async () => {
    const { mock, phases } = await open(["a"], ["w"]);
    const busy = (_request, response) => response.writeHead(429, { "retry-after": "1" }).end("Too many requests");
    mock.faults.push(busy, (_request, response) => response.writeHead(410).end("{}"));
    const askedAtMs = performance.now();
    expect(await phases()).toEqual({ w: "running" });
    expect(performance.now() - askedAtMs).toBeGreaterThan(990);
  });

  it("rejects, rather than give an old copy, while the server fails", async () => {
    const { mock, phases, shows } = await open(["a"], ["w"]);
    await phases();
    mock.faults.push(...Array(10_000).fill((_request, response) => response.writeHead(503).end()));
    mock.breakWatches();
    await waitFor("a read to fail", () =>
      phases().then(
        () => false,
        ({ message }) => /answered 503/.test(message),
      ),
    );
    mock.faults.length = 0;
    await shows("w", "running");
  });
});

describe("other pods", () => {
  function ownedBy(kind: string, name: string, node = "a") {
    const ownerReferences = [{ kind, name: "mailer-abc", controller: true }];
    const metadata = { name, ownerReferences, labels: { "pod-template-hash": "abc" } };
    const containers = [{ name: "main", resources: { requests: { cpu: "1" } } }];
    return running({ metadata, spec: { containers } }, node);
  }

  it("are every node's overhead if they are static, except on the control plane, which must stay on", async () => {
    const { mock, cluster } = await open();
    const node = mockNode("control");
    const labels = { "node-role.kubernetes.io/control-plane": "" };
    mock.change("nodes", { ...node, metadata: { ...node.metadata, labels } });
    mock.change("pods", ownedBy("Node", "kube-proxy"));
    mock.change("pods", ownedBy("Node", "etcd", "control"));
    const { nodes } = await cluster.read([]);
    expect(nodes.map(({ overhead, hasOtherJobs = false }) => [overhead.cpu, hasOtherJobs])).toEqual([
      [1, false],
      [1, true],
    ]);
  });

  it("keep their node on even if they request nothing", async () => {
    const { mock, cluster } = await open();
    const pod = ownedBy("ReplicaSet", "mailer");
    mock.change("pods", { ...pod, spec: { ...pod.spec, containers: [{ name: "main" }] } });
    expect((await cluster.read([])).nodes).toMatchObject([{ foreign: { cpu: 0 }, hasOtherJobs: true }]);
  });

  it("of an adopted Deployment are workers to their end, but not a replacement that it takes back at once", async () => {
    const { mock, connection } = await open();
    const api = new KubeApi(connection);
    const view = new ClusterView(api, new Owner("pw", "default"));
    onTestFinished(() => {
      view.close();
      api.close();
    });
    const pods = ["replacement", "old"].map((name) => ownedBy("ReplicaSet", name));
    const phases = () => view.read(new Map([["mailer", "p"]])).workers.map(({ id, phase }) => `${id} ${phase}`);
    mock.change("pods", pods[1]);
    await view.follow();
    expect(phases()).toEqual(["old running"]);

    const deletion = { deletionTimestamp: new Date().toISOString(), deletionGracePeriodSeconds: 30 };
    for (const pod of pods) mock.change("pods", { ...pod, metadata: { ...pod.metadata, ...deletion } });
    await waitFor("the pill", () => view.read(new Map([["mailer", "p"]])).workers.at(0).pilledAtMs);
    expect(phases()).toEqual(["old running"]);
    // As while the pool's worker.yml is invalid.
    view.read(new Map());
    expect(phases()).toEqual(["old running"]);
    for (const pod of [...mock.objects.pods.values()].toReversed()) mock.change("pods", pod, "DELETED");
    await waitFor("its end", () => phases().includes("old exited"));
    expect(phases()).toEqual(["old exited"]);
  });
});

describe("a silent node", () => {
  it("loses its workers, whose pods get a pill at first and are removed by force a minute later", async () => {
    const { mock, cluster, shows } = await open(["a", "b"], ["w"]);
    mock.change("nodes", mockNode("a", { ready: "Unknown" }));
    await shows("w", "lost");
    await cluster.remove("w");
    expect(mock.objects.pods.get("pw-w").metadata.deletionGracePeriodSeconds).toBe(3600);
    mock.change("nodes", mockNode("a", { ready: "Unknown", since: new Date(Date.now() - 61_000) }));
    await waitFor("the pod to go", () => cluster.remove("w").then(() => mock.objects.pods.size === 0));
    await shows("w", undefined);
  });

  it("loses nothing while every node is silent, or while it only says that it is not ready", async () => {
    const { mock, cluster, phases } = await open([], ["w"]);
    for (const name of ["a", "b"]) mock.change("nodes", mockNode(name, { ready: "Unknown" }));
    expect(await phases()).toEqual({ w: "running" });
    mock.change("nodes", mockNode("a", { ready: "False" }));
    mock.change("nodes", mockNode("b"));
    await waitFor("b to be back", async () => (await cluster.read([])).nodes[1].eligible);
    expect((await cluster.read([])).nodes[0].eligible).toBe(false);
    expect(await phases()).toEqual({ w: "running" });
  });
});

describe("a pod", () => {
  const ended = (terminated: object) => ({ containerStatuses: [{ name: "worker", state: { terminated } }] });
  const waiting = (reason: string, message: string) => ({
    phase: "Pending",
    containerStatuses: [{ name: "worker", state: { waiting: { reason, message } } }],
  });

  it.each([
    [{ phase: "Failed", ...ended({ exitCode: 137, reason: "OOMKilled" }) }, "failed", /out of memory .* limit of 1Gi/],
    [
      { phase: "Failed", ...ended({ exitCode: 128, message: "no such file" }) },
      "failed",
      /exit code 128: no such file/,
    ],
    [{ phase: "Running", ...ended({ exitCode: 0 }) }, "exited", /^$/],
    [{ phase: "Failed", reason: "Evicted", message: "low on memory" }, "failed", /Evicted: low on memory/],
    [{ phase: "Failed", reason: "OutOfcpu" }, "lost", /OutOfcpu/],
    [{ phase: "Failed", reason: "Terminated", message: "imminent node shutdown" }, "lost", /shutdown/],
    [waiting("CreateContainerConfigError", 'secret "db" not found'), "failed", /secret "db" not found/],
    [waiting("ErrImagePull", "pull QPS exceeded"), "starting", /^$/],
    [waiting("ContainerCreating", ""), "starting", /^$/],
  ])("with the status %j is %s", async (status, phase, detail) => {
    const { mock, cluster } = await open();
    const pod = worker("w", "a");
    pod.spec.containers[0].resources = { limits: { memory: "1Gi" } };
    mock.change("pods", { ...pod, status });
    const [listed] = (await cluster.read([])).workers;
    expect([listed.phase, listed.detail ?? ""]).toEqual([phase, expect.stringMatching(detail)]);
  });

  it("whose command turns out to be no program names keepEntrypoint", async () => {
    const { mock, cluster } = await open();
    const message = 'unable to start container process: exec: "work": executable file not found in $PATH';
    mock.change("pods", { ...worker("w", "a"), status: { phase: "Failed", ...ended({ exitCode: 128, message }) } });
    const [{ detail }] = (await cluster.read([poolSpec("p", { image: "ocr:7", command: ["work"] })])).workers;
    expect(detail).toContain("keepEntrypoint: true");
  });

  it("that only copies a worker's marks is not touched, and one of a newer format stops the daemon", async () => {
    const { mock, cluster, phases } = await open();
    const [copy, elsewhere, newer] = ["w", "x", "y"].map((id) => worker(id, "a"));
    mock.change("pods", { ...copy, metadata: { ...copy.metadata, name: "pw-debug" } });
    mock.change("pods", { ...elsewhere, metadata: { ...elsewhere.metadata, namespace: "other" } });
    expect(await phases()).toEqual({});
    await cluster.kill("debug");
    expect(mock.requests.filter((request) => request.startsWith("DELETE"))).toEqual([]);
    newer.metadata.annotations["poolwright/format"] = "2";
    mock.change("pods", newer);
    await waitFor("the refusal", () =>
      phases().then(
        () => false,
        ({ message }) => /newer version/.test(message),
      ),
    );
  });
});
