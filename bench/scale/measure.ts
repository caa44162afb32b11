import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KubernetesCluster } from "../../src/clusters/kubernetes/cluster.js";
import { NomadCluster } from "../../src/clusters/nomad/cluster.js";
import { keepHeapSmall } from "../../src/daemon/heap.js";
import { newWorkerId } from "../../src/daemon/worker-launch.js";
import { plan } from "../../src/planner/planner.js";
import { createScaler } from "../../src/scaler/scaler.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { FileStore } from "../../src/state/file-store.js";
import { BUSY_POOLS, NODES, POOLS, WORKERS_PER_NODE } from "./cluster.js";

const STEADY_ITERATIONS = 10;

keepHeapSmall();
const [url, type] = process.argv.slice(2);
const options = { connection: { url, namespace: "default" }, owner: "poolwright", maxDurationMs: 3_600_000 };
const { cluster, lists } =
  type === "nomad"
    ? {
        cluster: new NomadCluster({ ...options, mhzPerCpu: 1000 }),
        lists: ["v1/nodes", "v1/jobs", "v1/allocations?resources=true"],
      }
    : { cluster: new KubernetesCluster(options), lists: ["api/v1/nodes", "api/v1/pods"] };
const folder = mkdtempSync(join(tmpdir(), "poolwright-"));
let newcomerTasks = 0;
let pills = 0;

function figuresOf(name: string) {
  const busy = { ready: 20_000, inFlight: (NODES * WORKERS_PER_NODE) / BUSY_POOLS };
  return { kind: "known" as const, ...(name === "newcomer" ? { ready: newcomerTasks, inFlight: 0 } : busy) };
}

const scaler = createScaler({
  cluster,
  planner: plan,
  pools: { read: async () => POOLS.map((spec) => ({ name: spec.name, spec })) },
  queues: {
    read: async () => new Map(POOLS.map(({ name }) => [name, figuresOf(name)])),
    redelivers: () => true,
    check: async () => [],
    close: async () => {},
  },
  clock: { nowMs: Date.now, monotonicMs: () => performance.now() },
  store: new FileStore(join(folder, "scaler.json")),
  lease: { acquire: async () => true, isHeld: () => true, release: async () => {} },
  // Every iteration makes a full plan.
  settings: { ...DEFAULT_SCALER_SETTINGS, scaleAfterMs: 0 },
  newWorkerId,
  workerEnv: () => ({}),
  onEvent(event) {
    if (event.type === "worker-pilled") pills++;
    if (event.type === "warning") console.error(event.message);
  },
});

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await work();
  return (performance.now() - startedMs) / 1000;
}

const firstS = await timed(() => scaler.iterate());
const workers = scaler.snapshot()?.workers.length;
const steadyS: number[] = [];
for (let round = 0; round < STEADY_ITERATIONS; round++) steadyS.push(await timed(() => scaler.iterate()));
newcomerTasks = 20_000;
const rebalanceS = await timed(() => scaler.iterate());
const peakMb = process.resourceUsage().maxRSS / 1024;
const { user, system } = process.cpuUsage();
const cpuS = (user + system) / 1e6 / (STEADY_ITERATIONS + 2);
const baselineS = await timed(() => Promise.all(lists.map(async (list) => (await fetch(`${url}/${list}`)).json())));
await cluster.close();
rmSync(folder, { recursive: true });
process.send({ workers, firstS, steadyS, rebalanceS, pills, peakMb, cpuS, baselineS });
