import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { KEDA_TUNED } from "../simulator/peers/keda.js";
import { KubeApi } from "../src/clusters/kubernetes/api/api.js";
import { writeFiles } from "../test/support/files.js";
import { type ControlPlane, KUBERNETES, startControlPlane } from "../test/support/kubernetes/control-plane.js";
import { RABBITMQ, type RabbitMq, startRabbitMq } from "../test/support/rabbitmq.js";
import { waitFor } from "../test/support/wait.js";
import { percent, printFigures, printTable, seconds } from "./figures.js";
import { type Contestant, hpa, IN_THE_HPAS_FAVOUR, type Lane, poolwright } from "./hpa/contestants.js";
import { type Figures, figuresOf, readJournal } from "./hpa/journal.js";
import { LOADS, type LoadPool, NODES, STARTUP_S } from "./hpa/loads.js";
import { serveMetrics } from "./hpa/metrics.js";
import { simulate } from "./hpa/simulated.js";

const WORKER = join(import.meta.dirname, "hpa/worker.js");
/** A scaler watches its empty queues for this long first. */
const WARM_UP_MS = 20_000;
/** Between the starts of two runs, so that their workers do not all start at once. */
const STAGGER_MS = 7000;

const CONTESTANTS: { title: string; start: Contestant; model?: string }[] = [
  { title: "Poolwright", start: poolwright, model: "poolwright" },
  { title: "HPA", start: hpa(KEDA_TUNED.downWindowMs), model: "keda-tuned" },
  { title: "HPA that shrinks at once", start: hpa(0) },
];

interface Track {
  readonly plane: ControlPlane;
  readonly rabbitmq: RabbitMq;
  readonly folder: string;
}

async function openLane(track: Track, name: string, load: readonly LoadPool[]): Promise<Lane> {
  const { plane, rabbitmq } = track;
  const folder = join(track.folder, name);
  const journal = join(folder, "journal");
  writeFiles(folder, { journal: "" });
  await plane.addNamespace(name);
  for (let index = 0; index < NODES.count; index++) {
    await plane.nodes.add({
      name: `${name}-${index}`,
      cpu: NODES.cpu,
      memory: `${NODES.memoryGb}Gi`,
      labels: { lane: name },
    });
  }
  await rabbitmq.api("PUT", `vhosts/${name}`);
  for (const pool of load) await rabbitmq.publish(pool.name, [], name);
  return {
    ...{ name, load, folder, journal, queuesUrl: rabbitmq.url },
    api: new KubeApi(plane.connection(name)),
    kubeconfig: plane.writeKubeconfig(name),
    command: (pool) => [process.execPath, WORKER, `${rabbitmq.amqpUrl}/${name}`, pool.name, journal, `${STARTUP_S}`],
  };
}

async function race({ name, load, journal }: Lane, { rabbitmq }: Track): Promise<Figures> {
  const startedAtMs = Date.now();
  for (const pool of load) {
    await sleep(Math.max(0, startedAtMs + pool.atS * 1000 - Date.now()));
    await rabbitmq.publish(
      pool.name,
      pool.tasksS.map((taskS, index) => `${index} ${taskS}`),
      name,
    );
  }
  const tasks = load.flatMap(({ tasksS }) => tasksS).length;
  const done = () =>
    new Set(readJournal(journal).flatMap(({ event, pool, task }) => (event === "done" ? `${pool} ${task}` : [])));
  await waitFor(`the tasks of ${name}`, () => done().size === tasks, 20 * 60_000);
  return figuresOf(readJournal(journal), load, startedAtMs);
}

/** Each run has its own nodes, namespace and queues. */
async function raceSideBySide(folder: string) {
  const cleanUps: (() => unknown)[] = [];
  try {
    const plane = await startControlPlane(IN_THE_HPAS_FAVOUR);
    cleanUps.push(plane.stop);
    const rabbitmq = await startRabbitMq({ statisticsMs: 5000 });
    cleanUps.push(rabbitmq.stop, await serveMetrics(plane, rabbitmq));
    const track = { plane, rabbitmq, folder };
    const runs = Object.keys(LOADS).flatMap((load) => CONTESTANTS.map((contestant) => ({ load, ...contestant })));
    const lanes: Lane[] = [];
    for (const { load, start } of runs) {
      const lane = await openLane(track, `lane-${lanes.length}`, LOADS[load]);
      lanes.push(lane);
      cleanUps.push(() => lane.api.close(), await start(lane));
    }
    const figures = lanes.map((lane, at) => sleep(WARM_UP_MS + at * STAGGER_MS).then(() => race(lane, track)));
    return (await Promise.all(figures)).map((real, at) => ({ ...runs[at], real }));
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

/** The same loads under Poolwright and under the real HPA, on one real control plane, and then in the simulator. */
export async function run(): Promise<void> {
  if (!KUBERNETES || !RABBITMQ) return;
  console.log("This takes about eight minutes.");
  const folder = mkdtempSync(join(tmpdir(), "poolwright-"));
  try {
    const runs = await raceSideBySide(folder);
    console.log(`Load average over five minutes: ${loadavg()[1].toFixed(1)} on ${availableParallelism()} cores.\n`);
    const results = runs.map((one) => ({
      ...one,
      simulated: one.model && simulate(LOADS[one.load], one.model, folder),
    }));
    const cells = (figures?: Figures) =>
      figures ? [seconds(figures.makespan), seconds(figures.longestStall), `${figures.tasksKilled}`] : ["", "", ""];
    const columns = ["makespan", "longest stall", "cut short"];
    printTable([
      ["load", "scaler", ...columns, "model", ...columns],
      ...results.map(({ load, title, real, model = "", simulated }) => [
        load,
        title,
        ...cells(real),
        model,
        ...cells(simulated),
      ]),
    ]);
    printFigures(
      results
        .filter(({ model }) => model)
        .map(({ load, model, real, simulated }) => ({
          name: `${load}: distance of ${model}'s makespan from the real one`,
          value: Math.abs(simulated.makespan / real.makespan - 1),
          format: percent,
        })),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
