import { type ChildProcess, fork } from "node:child_process";
import { join } from "node:path";
import { median, printFigures, seconds } from "./figures.js";
import { NODES, WORKERS_PER_NODE } from "./scale/cluster.js";

const start = (file: string, ...args: string[]) => fork(join(import.meta.dirname, "scale", file), args);

function reportOf<T>(child: ChildProcess): Promise<T> {
  return new Promise((resolve, reject) => {
    child.once("message", resolve).once("exit", (code) => reject(new Error(`a process ended with code ${code}`)));
  });
}

type Figures = Record<"workers" | "firstS" | "rebalanceS" | "pills" | "peakMb" | "cpuS" | "baselineS", number> & {
  steadyS: number[];
};

/** The scaler and a cluster's adapter in one process, and a mock of that cluster, whose own time counts too, in another. */
async function measure(type: string): Promise<void> {
  const mock = start(`${type}-mock.ts`);
  try {
    const figures = await reportOf<Figures>(start("measure.ts", await reportOf<string>(mock), type));
    const { workers, firstS, steadyS, rebalanceS, pills, peakMb, cpuS, baselineS } = figures;
    if (workers !== NODES * WORKERS_PER_NODE) throw new Error(`the scaler saw ${workers} workers`);
    console.log(
      `${type}: ${NODES} nodes, ${workers} workers. Fetching and parsing the lists alone takes ${seconds(baselineS)}.\n`,
    );
    printFigures([
      { name: "the first iteration, which reads every node", value: firstS, format: seconds },
      {
        name: "an iteration with a full plan, median",
        value: median(steadyS),
        format: seconds,
      },
      { name: `an iteration that sends ${pills} pills`, value: rebalanceS, format: seconds },
      { name: "CPU time of an iteration, mean", value: cpuS, format: seconds },
      { name: "peak memory", value: peakMb, format: (mb) => `${mb.toFixed(0)} MB` },
    ]);
  } finally {
    mock.kill();
  }
}

export async function run(): Promise<void> {
  await measure("nomad");
  await measure("kubernetes");
}
