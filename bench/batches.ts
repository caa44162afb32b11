import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { againstParallel, memory } from "./batches/local-run.js";
import { throughput } from "./batches/service.js";
import { simulated } from "./batches/simulated.js";

export async function run(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-bench-"));
  try {
    await simulated(folder);
    await throughput(folder);
    await againstParallel(folder);
    await memory(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
