import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { median, printTable, whole } from "./figures.js";

const RUNS = 9;
/** Until the young generation of the heap has been filled a few times, memory depends on when it was last collected. */
const ITERATIONS = 1000;
const POOL = "{ command: sleep 600, cpu: 1, memory: 64MB }";

const MEMORY = "process_resident_memory_bytes";

async function metric(url: string, name: string): Promise<number> {
  const text = await (await fetch(`${url}/metrics`)).text();
  return Number(new RegExp(`^${name} (.*)`, "m").exec(text)?.[1]);
}

/** A new daemon with one idle pool on the embedded queue. Its start-up ends with its first iteration. */
async function measure(checkout: string): Promise<number[]> {
  const cwd = mkdtempSync(join(tmpdir(), "poolwright-start-up-"));
  mkdirSync(join(cwd, "pools/idle"), { recursive: true });
  writeFileSync(join(cwd, "pools/idle/worker.yml"), POOL);
  const startedAtMs = performance.now();
  const args = [
    join(checkout, "dist/src/cli/main.js"),
    "run",
    "--set",
    "server.port=0",
    "--set",
    "scaling.interval=1ms",
  ];
  const daemon = spawn(process.execPath, args, { cwd, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(daemon, "exit");
  try {
    for await (const line of createInterface(daemon.stderr)) {
      const { event, url } = JSON.parse(line);
      if (event !== "listening") continue;
      await (await fetch(`${url}/api/status`)).json();
      const elapsedMs = performance.now() - startedAtMs;
      const bytes = await metric(url, MEMORY);
      while ((await metric(url, "poolwright_iteration_duration_seconds_count")) < ITERATIONS) await sleep(250);
      return [elapsedMs, bytes / 2 ** 20, (await metric(url, MEMORY)) / 2 ** 20];
    }
    throw new Error(`the daemon of ${checkout} did not start`);
  } finally {
    daemon.kill();
    await exited;
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** What the daemon costs without any broker's client. `BASELINE` names an earlier release to run in turns with it. */
export async function run(): Promise<void> {
  const checkouts = [resolve(import.meta.dirname, ".."), process.env.BASELINE].filter((one) => one !== undefined);
  const samples = checkouts.map((): number[][] => []);
  for (let round = 0; round < RUNS; round++) {
    for (const [at, checkout] of checkouts.entries()) samples[at].push(await measure(checkout));
  }
  printTable([
    [`median of ${RUNS}`, "start-up, ms", "memory then, MB", `after ${ITERATIONS} iterations`],
    ...samples.map((runs, at) => [
      at === 0 ? "this checkout" : checkouts[at],
      ...[0, 1, 2].map((column) => whole(median(runs.map((sample) => sample[column])))),
    ]),
  ]);
}
