import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { median, printTable, whole } from "./figures.js";

const ROOT = resolve(import.meta.dirname, "..");
const RUNS = 9;
const TASK = { attemptId: "a", key: "k", number: 1, attempt: 1, payload: "" };
const REPORT = "console.log(JSON.stringify([performance.now(), process.memoryUsage.rss() / 2 ** 20])); process.exit()";

const PROGRAMS = {
  "bare Node.js": REPORT,
  "poolwright/worker, imported": `import "poolwright/worker"; ${REPORT}`,
  "poolwright/worker, at its first task": `import { runWorker } from "poolwright/worker"; runWorker(() => { ${REPORT} })`,
  "bullmq, imported": `import "bullmq"; ${REPORT}`,
};

/** What a worker costs before it does any work. A stand-in for the daemon hands out a task at once. */
export async function run(): Promise<void> {
  const daemon = createServer((_, response) => response.end(JSON.stringify({ tasks: [TASK], abort: [] })));
  await once(daemon.listen(0, "127.0.0.1"), "listening");
  const env = { POOLWRIGHT_URL: `http://127.0.0.1:${(daemon.address() as AddressInfo).port}`, POOLWRIGHT_TOKEN: "t" };
  const rows = [[`median of ${RUNS}`, "start-up, ms", "memory, MB"]];
  try {
    for (const [name, source] of Object.entries(PROGRAMS)) {
      const samples: number[][] = [];
      while (samples.length < RUNS) {
        const args = ["--input-type=module", "-e", source];
        samples.push(JSON.parse((await promisify(execFile)(process.execPath, args, { cwd: ROOT, env })).stdout));
      }
      rows.push([name, ...[0, 1].map((column) => whole(median(samples.map((sample) => sample[column]))))]);
    }
  } finally {
    daemon.close();
  }
  printTable(rows);
}
