import * as fs from "node:fs";
import { join, parse } from "node:path";

const MAX_LOG_BYTES = 10 * 1024 * 1024;
const KEPT_ENDED_FILES = 200;
const TAIL_BYTES = 8192;
const QUOTED_LINES = 5;
const STREAMS = ["stdout", "stderr"] as const;

/** Workers write to files, not to pipes: a pipe would break when the daemon dies. */
export class Logs {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Lends `use` the descriptors of a new worker's standard output and error. */
  opened<T>(workerId: string, use: (descriptors: number[]) => T): T {
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const descriptors: number[] = [];
    try {
      for (const file of this.#files(workerId)) descriptors.push(fs.openSync(file, "a", 0o600));
      return use(descriptors);
    } finally {
      for (const descriptor of descriptors) fs.closeSync(descriptor);
    }
  }

  /** The last lines of its standard error, without stack frames, as one line. */
  lastErrors(workerId: string): string {
    return tail(join(this.#folder, `${workerId}.stderr`), TAIL_BYTES)
      .toString()
      .split("\n")
      .filter((line) => /\w/.test(line) && !/^\s+at |^Node\.js v/.test(line))
      .slice(-QUOTED_LINES)
      .map((line) => line.trim())
      .join(" | ");
  }

  /** Cuts a file that has outgrown the limit down to its newer half, in place, because the worker holds it open. */
  trim(workerId: string): void {
    for (const file of this.#files(workerId)) {
      if (sizeOf(file) <= MAX_LOG_BYTES) continue;
      const kept = tail(file, MAX_LOG_BYTES / 2);
      fs.truncateSync(file);
      fs.appendFileSync(file, kept);
    }
  }

  /** Deletes a removed worker's empty files, and the oldest files of earlier workers. */
  retire(workerId: string, isListed: (workerId: string) => boolean): void {
    for (const file of this.#files(workerId)) if (sizeOf(file) === 0) fs.rmSync(file, { force: true });
    const names = fs.existsSync(this.#folder) ? fs.readdirSync(this.#folder) : [];
    const oldestLast = names
      .filter((name) => /\.std(out|err)$/.test(name) && !isListed(parse(name).name))
      .map((name) => join(this.#folder, name))
      .map((file) => ({ file, writtenAtMs: fs.statSync(file).mtimeMs }))
      .sort((a, b) => b.writtenAtMs - a.writtenAtMs);
    for (const { file } of oldestLast.slice(KEPT_ENDED_FILES)) fs.rmSync(file);
  }

  #files(workerId: string): string[] {
    return STREAMS.map((stream) => join(this.#folder, `${workerId}.${stream}`));
  }
}

function sizeOf(file: string): number {
  return fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}

function tail(file: string, maxBytes: number): Buffer {
  const size = sizeOf(file);
  const bytes = Buffer.alloc(Math.min(size, maxBytes));
  if (size === 0) return bytes;
  const descriptor = fs.openSync(file, "r");
  try {
    return bytes.subarray(0, fs.readSync(descriptor, bytes, { position: size - bytes.length }));
  } finally {
    fs.closeSync(descriptor);
  }
}
