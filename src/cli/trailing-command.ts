import { InputError } from "../model/problems.js";

/** The program and arguments that follow `--`. */
export function trailingCommand(argv: Readonly<Record<string, unknown>>, example: string): [string, ...string[]] {
  const [program, ...args] = ((argv["--"] ?? []) as unknown[]).map(String);
  if (!program) throw new InputError(`Name a command after --, as in: ${example}`);
  return [program, ...args];
}
