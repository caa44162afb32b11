import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../simulator/package-path.js";
import { printFigures, seconds, whole } from "./figures.js";

const SCENARIO = `
nodes: [{ name: std, count: 10, cpu: 16, memory: 64GB }]
pools: { ct: { cpu: 2, memory: 4GB, startup: 20s } }
load: [{ pool: ct, tasks: 1000000, duration: 20s, cv: 0.5 }]
`;
const PRINT_PEAK_KB = `data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))`;

function measure(file: string, strategy: string): { timeS: number; memoryMb: number } {
  const command = [packagePath("dist/src/cli/main.js"), "simulate", file, "--json", "--strategy", strategy];
  const startedMs = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--import", PRINT_PEAK_KB, ...command], {
    encoding: "utf8",
  });
  if (status !== 0 || JSON.parse(stdout)[0].tasks !== 1_000_000) throw new Error(`the simulation failed: ${stderr}`);
  return { timeS: (performance.now() - startedMs) / 1000, memoryMb: Number(stderr) / 1024 };
}

/** The whole command, start-up included. The `static` strategy does next to nothing, so it shows the world's own cost. */
export async function run(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-bench-"));
  try {
    const file = join(folder, "million.yml");
    writeFileSync(file, SCENARIO);
    const [baseline, { timeS, memoryMb }] = [measure(file, "static"), measure(file, "poolwright")];
    console.log(
      `Baseline, with a fixed split in place of the scaler: ${seconds(baseline.timeS)}, ${whole(baseline.memoryMb)} MB\n`,
    );
    printFigures([
      { name: "1,000,000 tasks on 10 nodes: time", value: timeS, format: seconds },
      {
        name: "1,000,000 tasks on 10 nodes: peak memory",
        value: memoryMb,
        format: (value) => `${whole(value)} MB`,
      },
    ]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
