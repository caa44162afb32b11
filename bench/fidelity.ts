import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Random } from "../simulator/random.js";
import { ROOT, writeFiles } from "../test/support/files.js";
import { NOMAD, startNomad } from "../test/support/nomad.js";
import { freePorts } from "../test/support/ports.js";
import { RABBITMQ, type RabbitMq, startRabbitMq } from "../test/support/rabbitmq.js";
import { endService, startService } from "../test/support/service.js";
import { waitFor } from "../test/support/wait.js";
import { percent, printFigures, printTable, seconds } from "./figures.js";

const CLI = join(ROOT, "dist/src/cli/main.js");
const CONSUMER = join(ROOT, "test/e2e/consumer.js");
/** RabbitMQ's figures lag, so the daemon watches for this long before the first task and after the last. */
const MARGIN_MS = 20_000;
const MIN_MAKESPAN_S = 300;

/** About 5,500 core-seconds for 16 cores. Tasks sleep, for between half and one and a half times `taskS`. */
const LOAD = [
  { pool: "thumbnails", cpu: 1, memory: "1GB", atS: 0, tasks: 500, taskS: 4 },
  { pool: "scans", cpu: 2, memory: "6GB", atS: 45, tasks: 110, taskS: 8 },
  { pool: "videos", cpu: 4, memory: "4GB", atS: 100, tasks: 36, taskS: 12 },
];

async function poolwright(...args: string[]): Promise<string> {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [CLI, ...args]);
  process.stderr.write(stderr);
  return stdout;
}

/** The scaler's settings are the defaults, and the pools say nothing of their task or start-up times. */
async function configure(folder: string, nomadUrl: string, rabbitmq: RabbitMq): Promise<string> {
  const cluster = `cluster.type=nomad\ncluster.url=${nomadUrl}\nqueues.type=rabbitmq\nqueues.url=${rabbitmq.url}`;
  writeFiles(folder, {
    journal: "",
    "settings.properties": `${cluster}\nstate.dir=state\nserver.port=${await freePorts()}\n`,
  });
  for (const { pool, cpu, memory } of LOAD) {
    const command = [process.execPath, CONSUMER, rabbitmq.amqpUrl, pool, folder];
    writeFiles(folder, { [`pools/${pool}/worker.yml`]: JSON.stringify({ command, cpu, memory }) });
    await rabbitmq.publish(pool);
  }
  return join(folder, "settings.properties");
}

/** For each row of the load, when its last task finished. */
async function carryLoad(folder: string, rabbitmq: RabbitMq): Promise<number[]> {
  const random = new Random(1, "fidelity");
  const startedMs = performance.now();
  const finishing = LOAD.map(async ({ pool, atS, tasks, taskS }) => {
    const payloads = Array.from(
      { length: tasks },
      (_, index) => `${pool}-${index} ${taskS * (0.5 + random.uniform())}`,
    );
    await sleep(atS * 1000);
    await rabbitmq.publish(pool, payloads);
    const done = () =>
      new Set(readFileSync(join(folder, "journal"), "utf8").match(new RegExp(`^done ${pool}.*`, "gm")));
    await waitFor(`the tasks of ${pool}`, () => done().size === tasks, 30 * 60_000);
    return (performance.now() - startedMs) / 1000;
  });
  return Promise.all(finishing);
}

async function recordRealRun(folder: string, scenario: string): Promise<number[]> {
  const cleanUps: (() => Promise<void>)[] = [];
  try {
    const nomad = await startNomad({ clients: 2 });
    cleanUps.push(nomad.stop);
    const rabbitmq = await startRabbitMq({ statisticsMs: 5000 });
    cleanUps.push(rabbitmq.stop);
    const config = await configure(folder, nomad.url, rabbitmq);
    const daemon = startService(process.execPath, [CLI, "run", "--config", config]);
    cleanUps.push(() => endService(daemon));
    await sleep(MARGIN_MS);
    const finishedAtS = await carryLoad(folder, rabbitmq);
    await sleep(MARGIN_MS);
    await poolwright("record", "--since", "1h", "--output", scenario, "--config", config);
    return finishedAtS;
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

/** Three pools contend on real Nomad and RabbitMQ; the run is recorded, and the recording is simulated. */
export async function run(): Promise<void> {
  if (!NOMAD || !RABBITMQ) return;
  console.log("This takes about eight minutes.");
  const folder = mkdtempSync(join(tmpdir(), "poolwright-"));
  try {
    const scenario = join(folder, "recorded.yml");
    const realS = await recordRealRun(folder, scenario);
    const [simulated] = JSON.parse(await poolwright("simulate", scenario, "--json"));
    const makespanS = Math.max(...realS);
    printTable([
      ["finished at", "real", "simulated"],
      ...LOAD.map(({ pool }, row) => [pool, seconds(realS[row]), seconds(simulated.pools[pool].finishedAt)]),
      ["all", seconds(makespanS), seconds(simulated.makespan)],
    ]);
    if (makespanS < MIN_MAKESPAN_S) throw new Error("the real run was shorter than five minutes");
    const value = Math.abs(simulated.makespan / makespanS - 1);
    printFigures([{ name: "simulated makespan's distance from the real one", value, format: percent }]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
