import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const numberedLines = (count: number) => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`).join("");

/** The lines that commands have appended to a file. */
export function linesOf(folder: string, name: string) {
  const file = join(folder, name);
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
}

export function signal(pid: number | string, name: NodeJS.Signals) {
  try {
    process.kill(Number(pid), name);
  } catch {
    // It has ended.
  }
}
