// Importing this module listens for the pill, so that one which comes while a worker starts is not lost.
import type { AttemptHandler } from "./attempt.js";
import { drainSignals } from "./environment.js";
import { ignoreLogFailures, warn } from "./log.js";
import type { WorkerOptions } from "./task.js";
import { work } from "./work.js";

const CLEAN_UP_MS = 30_000;

const signals = drainSignals(process.env);
const termination = new AbortController();
let isWorking = false;

function terminate(signal: NodeJS.Signals): void {
  termination.abort();
  // Still starting, it holds no task. A program that listens for the signal itself decides when to exit.
  if (!isWorking && process.listenerCount(signal) === 1) process.exit(0);
}

if (process.env.POOLWRIGHT_WORKER_ID) for (const signal of signals) process.on(signal, terminate);

/** Makes this process a worker. The pill may come any number of times; a second Ctrl-C ends the process at once. */
export async function workAsProcess(handler: AttemptHandler, options: WorkerOptions): Promise<void> {
  if (isWorking) throw new Error("a process runs one worker; use concurrency to run several tasks at once");
  isWorking = true;
  ignoreLogFailures();
  for (const signal of signals) if (!process.listeners(signal).includes(terminate)) process.on(signal, terminate);
  if (!signals.has("SIGINT")) process.once("SIGINT", terminate);
  try {
    await work(handler, { ...options, env: process.env, terminated: termination.signal });
  } catch (error) {
    exitIfHeldOpen(1);
    throw error;
  }
  exitIfHeldOpen(0);
}

/** A forgotten connection or timer would otherwise hold the worker's room for as long as a pill may wait. */
function exitIfHeldOpen(code: number): void {
  setTimeout(() => {
    warn("the worker has ended, but something kept its process alive; exiting");
    process.exit(code);
  }, CLEAN_UP_MS).unref();
}
