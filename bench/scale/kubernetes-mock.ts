import { KubeApi } from "../../src/clusters/kubernetes/api/api.js";
import { Owner } from "../../src/clusters/kubernetes/marks.js";
import { readBlueprint } from "../../src/clusters/kubernetes/pools/blueprint.js";
import { workerPod } from "../../src/clusters/kubernetes/pools/worker-pod.js";
import { mockKubernetes, mockNode, running } from "../../test/support/kubernetes/mock.js";
import { listen } from "../../test/support/listen.js";
import { BUSY_POOLS, NODES, POOLS, WORKERS_PER_NODE } from "./cluster.js";

const CHANGES_A_SECOND = 100;
/** Brings a pod to the 6 KB of a real one. */
const managedFields = [
  { fieldsV1: Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`f:field-name-${n}`, {}])) },
];

const mock = mockKubernetes();
const url = `http://${(await listen(mock.listener)).address}`;
const api = new KubeApi({ url, namespace: "default" });
const context = { owner: new Owner("poolwright", "default"), maxDurationMs: 3_600_000 };
for (let index = 0; index < NODES; index++) mock.change("nodes", mockNode(`node-${index}`));
for (let index = 0; index < NODES * WORKERS_PER_NODE; index++) {
  const pool = POOLS[index % BUSY_POOLS];
  const node = `node-${Math.floor(index / WORKERS_PER_NODE)}`;
  const launch = { id: `${pool.name}-${index}`, pool, node, shape: pool.shape, revision: pool.launchRevision, env: {} };
  const { metadata, spec } = workerPod(await readBlueprint(api, pool), launch, context);
  mock.change("pods", running({ metadata: { ...metadata, managedFields }, spec }, node));
}
mock.forgetHistory();

const pods = [...mock.objects.pods.values()];
let changes = 0;
setInterval(() => mock.change("pods", pods[changes++ % pods.length]), 1000 / CHANGES_A_SECOND);
process.send(url);
