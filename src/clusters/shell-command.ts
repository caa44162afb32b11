import { basename } from "node:path";

/** Whether the command is a shell that keeps the worker as its child, so that a signal ends the shell instead. */
export function shellHidesWorker([program = "", flags = "", script = ""]: readonly string[]): boolean {
  return (
    /^(a|ba|da|k|z)?sh$/.test(basename(program)) && /^-[a-z]*c[a-z]*$/.test(flags) && !/\b(exec|trap)\b/.test(script)
  );
}

export const SHELL_WARNING =
  "its command is a shell, which a pill may end in the middle of a task; put exec before the worker's program";
