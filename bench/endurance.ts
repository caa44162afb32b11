import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Endurance } from "../simulator/faults/endurance.js";
import { DEFAULT_SCALER_SETTINGS } from "../src/scaler/settings.js";
import { printFigures, printTable, ratio } from "./figures.js";

const DAYS = 30;
/** By then the compiler has settled, and a deleted pool has been forgotten. */
const BASELINE_DAY = 5;

/** The heap is the whole process's, so a leak in the simulated world or the task rules shows too. */
export async function run(): Promise<void> {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const endurance = new Endurance(DEFAULT_SCALER_SETTINGS.intervalMs);
  const { store, world } = endurance.simulation;
  const samples = [];
  for (let day = 1; day <= DAYS; day++) {
    await endurance.runDay();
    if (day % BASELINE_DAY !== 0) continue;
    collectGarbage();
    const heapMb = process.memoryUsage().heapUsed / 2 ** 20;
    samples.push({ day, tasks: world.tasks.finished, heapMb, stateBytes: store.text?.length ?? 0 });
  }
  printTable([
    ["day", "tasks done", "heap, MB", "state, bytes"],
    ...samples.map(({ day, tasks, heapMb, stateBytes }) => [`${day}`, `${tasks}`, heapMb.toFixed(2), `${stateBytes}`]),
  ]);
  const [first, last] = [samples[0], samples[samples.length - 1]];
  const against = `day ${DAYS} over day ${BASELINE_DAY}`;
  printFigures([
    { name: `heap, ${against}`, value: last.heapMb / first.heapMb, format: ratio },
    { name: `state, ${against}`, value: last.stateBytes / first.stateBytes, format: ratio },
  ]);
}
