import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { messageOf } from "../model/problems.js";
import { type Environment, pillSignal } from "./environment.js";
import { PillClient } from "./pill-client.js";
import { guardGroup, startReaper } from "./reaper.js";

export interface Supervision {
  readonly command: readonly [string, ...string[]];
  readonly env: Environment;
  /** Aborts when the cluster, or a terminal, tells this process to end. */
  readonly terminated: AbortSignal;
  readonly pollIntervalMs?: number | undefined;
}

/**
 * Runs a worker that knows only signals on a cluster that cannot send them, and gives the code to exit with.
 * Where the cluster can, there is no pill to fetch, and it only passes on the order to end.
 */
export async function supervise({ command, env, terminated, pollIntervalMs }: Supervision): Promise<number> {
  // Without `POOLWRIGHT_PILL`, a worker built on our library takes the signal and exits like any other.
  const { POOLWRIGHT_PILL: delivery, ...workerEnv } = env;
  const signal = pillSignal(env);
  const pills = delivery === "fetch" ? new PillClient(env, pollIntervalMs) : undefined;
  try {
    // Marathon may have restarted a worker that was already told to go.
    let hasPill = await pills?.fetchPill(terminated);
    if (terminated.aborted) return 0;
    if (!hasPill) {
      const worker = await startWorker(command, workerEnv, signal);
      terminated.addEventListener("abort", worker.pill);
      if (terminated.aborted) worker.pill();
      const ended = new AbortController();
      const exitCode = worker.exitCode.finally(() => ended.abort());
      hasPill = await pills?.awaitPill(ended.signal);
      if (!hasPill) return await exitCode;
      worker.pill();
      await exitCode;
    }
    await pills?.reportDrainedUntil(terminated);
    return 0;
  } finally {
    pills?.close();
  }
}

async function startWorker(
  [program, ...args]: Supervision["command"],
  env: Environment,
  signal: NodeJS.Signals,
): Promise<{ readonly exitCode: Promise<number>; readonly pill: () => void }> {
  startReaper();
  // In a group of its own, a signal to ours cannot interrupt the helpers that are running its task.
  const child = spawn(program, args, { env, stdio: "inherit", detached: true });
  if (child.pid === undefined) throw new Error(`cannot run ${program}: ${messageOf((await once(child, "error"))[0])}`);
  const killGroup = guardGroup(child.pid);
  const exitCode = new Promise<number>((resolve) => {
    child.once("exit", (code, endedBy) => resolve(endedBy ? 128 + constants.signals[endedBy] : (code ?? 1)));
  });
  return {
    exitCode: exitCode.finally(killGroup),
    // Only once: many programs take a second signal as the order to drop their task.
    pill: () => child.killed || child.kill(signal),
  };
}
