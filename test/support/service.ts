import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";

/** Starts a server that does not outlive the test process, unless that is killed. */
export function startService(program: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(program, args, { stdio: "ignore", ...options });
  const end = () => child.kill("SIGTERM");
  process.once("exit", end);
  return child.once("exit", () => process.off("exit", end));
}

export async function endService(child: ChildProcess) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill("SIGTERM");
  await once(child, "exit");
}
