import { basename } from "node:path";

/** A shell dies of the pill and passes nothing on, unless it replaces itself or traps the signal. */
export function shellWarnings([program = "", flags = "", script = ""]: readonly string[]): string[] {
  const isScript = /^(a|ba|da|k|z)?sh$/.test(basename(program)) && /^-[a-z]*c[a-z]*$/.test(flags);
  if (!isScript || /\b(exec|trap)\b/.test(script)) return [];
  return [
    `its command is a shell ("${program} ${flags}"), which a pill may end in the middle of a task; ` +
      "put exec before the worker's program",
  ];
}
