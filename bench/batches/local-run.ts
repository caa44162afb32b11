import { rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { onPath } from "../../test/support/programs.js";
import { type Figure, median, printFigures, printTable, ratio, seconds } from "../figures.js";
import { CLI, timed } from "./command.js";

const LINES = 2_000_000;
const ROUNDS = 3;
const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';

/** Lines of 47 bytes. */
function* contracts(count: number): Generator<string> {
  for (let first = 0; first < count; first += 10_000) {
    const line = (at: number): string => `contract-${`${first + at}`.padStart(9, "0")},tariff-B,2026-01-01,1234.56\n`;
    yield Array.from({ length: 10_000 }, (_, at) => line(at)).join("");
  }
}

/** From nothing, with its output compared to its input afterwards. */
async function batchRun(cwd: string, workers: number) {
  for (const name of ["out", "out.state"]) rmSync(join(cwd, name), { recursive: true, force: true });
  const flags = ["--input", "in", "--output", "out", "--package-size", "1000", "--workers", `${workers}`];
  const outcome = await timed(process.execPath, ["--import", REPORT_PEAK, CLI, "batch", "run", ...flags, "--", "cat"], {
    cwd,
  });
  await timed("cmp", ["in", "out"], { cwd });
  return outcome;
}

export async function againstParallel(cwd: string): Promise<void> {
  if (!onPath("parallel")) return console.log("GNU parallel is not installed, so batch run is not compared with it.\n");
  await writeFile(join(cwd, "in"), contracts(LINES));
  const rows = [[`2,000,000 lines through cat, median of ${ROUNDS}`, "batch run", "parallel --pipe -k -N1000"]];
  const measured: Figure[] = [];
  for (const workers of [8, 40]) {
    const [ours, theirs]: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push((await batchRun(cwd, workers)).seconds);
      theirs.push(
        (await timed("sh", ["-c", `parallel --pipe -k -N1000 -j${workers} cat < in > out`], { cwd })).seconds,
      );
    }
    rows.push([`${workers} workers`, seconds(median(ours)), seconds(median(theirs))]);
    measured.push({
      name: `time over parallel's, ${workers} workers`,
      value: median(ours) / median(theirs),
      format: ratio,
    });
  }
  printTable(rows);
  printFigures(measured);
}

export async function memory(cwd: string): Promise<void> {
  const measured: Figure[] = [];
  for (const lines of [LINES, 10 * LINES]) {
    await writeFile(join(cwd, "in"), contracts(lines));
    const peakMb = Number(/peak (\d+)/.exec((await batchRun(cwd, 40)).stderr)?.[1]) / 1024;
    const name = `the master's peak memory, ${lines.toLocaleString("en")} lines`;
    measured.push({ name, value: peakMb, format: (mb) => `${mb.toFixed(0)} MB` });
  }
  printFigures(measured);
}
