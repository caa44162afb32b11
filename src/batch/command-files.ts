import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { delimiter, join, resolve } from "node:path";

/** Anything larger is data or an interpreter, and reading it would slow every start. */
const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_WORDS = 200;

/** By the name that the command gives them. */
export type FileDigests = Readonly<Record<string, string>>;

/**
 * The program, and the files that its arguments name, as in `python fix.py` or `sh -c "./fix.sh | gzip"`. What those
 * load in turn is not seen.
 */
export async function digestCommandFiles(command: readonly string[], ignored: readonly string[]): Promise<FileDigests> {
  const [program = "", ...args] = command;
  const wordsOf = (arg: string): string[] => arg.replace(/>+\s*\S+/g, " ").split(/[\s;|&()<='"]+/);
  const words = [...new Set([...args, ...args.flatMap(wordsOf)])].slice(0, MAX_WORDS);
  const skipped = ignored.map((path) => resolve(path));
  const folders = program.includes("/") ? [""] : (process.env.PATH ?? "").split(delimiter);
  const places: [string, string[]][] = [
    ...words.filter((word) => !skipped.includes(resolve(word))).map((word): [string, string[]] => [word, [word]]),
    [program, folders.map((folder) => join(folder, program))],
  ];
  const digests: [string, string][] = [];
  for (const [name, paths] of places) {
    const digest = await digestOfFirst(paths);
    if (digest !== undefined) digests.push([name, digest]);
  }
  return Object.fromEntries(digests);
}

async function digestOfFirst(paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths) {
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile()) continue;
    // The kernel's files, such as those under /proc, claim to be empty and change by themselves.
    if (stats.size === 0 || stats.size > MAX_FILE_BYTES) return undefined;
    const content = await readFile(path).catch(() => undefined);
    return content && createHash("sha256").update(content).digest("base64");
  }
  return undefined;
}

export function changedFiles(then: FileDigests, now: FileDigests): string[] {
  return Object.keys(then).filter((name) => Object.hasOwn(now, name) && now[name] !== then[name]);
}
