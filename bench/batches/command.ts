import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

export const CLI = join(import.meta.dirname, "../../dist/src/cli/main.js");

/** Runs a program to its end, and gives its wall time and error output. */
export async function timed(program: string, args: readonly string[], options: SpawnOptions = {}) {
  const startedMs = performance.now();
  const child = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"], ...options });
  let stderr = "";
  child.stderr?.on("data", (chunk) => (stderr += chunk));
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`${program} exited with ${code}: ${stderr}`);
  return { seconds: (performance.now() - startedMs) / 1000, stderr };
}
