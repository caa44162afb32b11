import { constants } from "node:os";
import { InputError } from "../model/problems.js";
import type { Task } from "./task.js";

export type Environment = Readonly<Record<string, string | undefined>>;

const MAX_COUNT = 1_000;

/** One of the variables that the daemon gives every worker. */
export function required(env: Environment, name: string): string {
  const value = env[name];
  if (value) return value;
  throw new InputError(`${name} is not set. Name this program as the command of a pool, so that Poolwright starts it.`);
}

/** The pool's queues, in order of priority. A lone name may itself hold a comma. */
export function queueNames(env: Environment): string[] {
  const { POOLWRIGHT_QUEUES: list, POOLWRIGHT_QUEUE: first } = env;
  return list && list !== first ? [...new Set(list.split(","))] : [required(env, "POOLWRIGHT_QUEUE")];
}

/** The pool's `pillSignal`. */
export function pillSignal({ POOLWRIGHT_PILL_SIGNAL: name = "SIGTERM" }: Environment): NodeJS.Signals {
  if (Object.hasOwn(constants.signals, name)) return name as NodeJS.Signals;
  throw new InputError(`POOLWRIGHT_PILL_SIGNAL must be a signal's name, such as SIGTERM, not ${name}`);
}

/** The signals that tell a worker to finish and exit. SIGTERM always does: it is how a cluster ends a process. */
export function drainSignals(env: Environment): Set<NodeJS.Signals> {
  return new Set(["SIGTERM", pillSignal(env)]);
}

/** What a command is told of the task that it runs. */
export function taskVariables(
  task: Pick<Task, "id" | "key" | "attempt" | "batch"> & { attemptId?: string | undefined },
): Environment {
  return {
    POOLWRIGHT_TASK_ID: task.id,
    POOLWRIGHT_TASK_KEY: task.key,
    POOLWRIGHT_ATTEMPT: String(task.attempt),
    POOLWRIGHT_ATTEMPT_ID: task.attemptId,
    POOLWRIGHT_BATCH: task.batch,
  };
}

export function smallCount(name: string, value: number | string): number {
  const count = Number(value);
  if (Number.isInteger(count) && count >= 1 && count <= MAX_COUNT) return count;
  throw new InputError(`${name} must be a whole number from 1 to ${MAX_COUNT}`);
}
