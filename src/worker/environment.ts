import { InputError } from "../model/problems.js";

export type Environment = Readonly<Record<string, string | undefined>>;

const MAX_COUNT = 1_000;

/** One of the variables that the daemon gives every worker. */
export function required(env: Environment, name: string): string {
  const value = env[name];
  if (value) return value;
  throw new InputError(`${name} is not set. Name this program as the command of a pool, so that Poolwright starts it.`);
}

export function smallCount(name: string, value: number | string): number {
  const count = Number(value);
  if (Number.isInteger(count) && count >= 1 && count <= MAX_COUNT) return count;
  throw new InputError(`${name} must be a whole number from 1 to ${MAX_COUNT}`);
}
