import * as fs from "node:fs";
import { join, parse } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { LogRequest, OutputStream } from "../../ports/cluster.js";

const MAX_LOG_BYTES = 10 * 1024 * 1024;
const KEPT_ENDED_FILES = 200;
const FOLLOW_POLL_MS = 200;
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

  /** `isLive` says whether more may come. */
  async read(workerId: string, { tailBytes, follow, onOutput }: LogRequest, isLive: () => boolean): Promise<void> {
    const readStream = async (stream: OutputStream): Promise<void> => {
      const file = join(this.#folder, `${workerId}.${stream}`);
      let position = Math.max(0, sizeOf(file) - tailBytes);
      for (let goesOn = true; goesOn; ) {
        goesOn = follow?.aborted === false && isLive();
        // A file that has shrunk was trimmed, and what is left of it has been given already.
        const size = sizeOf(file);
        if (size > position) onOutput(stream, part(file, position, size));
        position = size;
        if (goesOn) await sleep(FOLLOW_POLL_MS);
      }
    };
    await Promise.all(STREAMS.map(readStream));
  }

  /** Cuts a file that has outgrown the limit down to its newer half, in place, because the worker holds it open. */
  trim(workerId: string): void {
    for (const file of this.#files(workerId)) {
      const size = sizeOf(file);
      if (size <= MAX_LOG_BYTES) continue;
      const kept = part(file, size - MAX_LOG_BYTES / 2, size);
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

function part(file: string, from: number, to: number): Buffer {
  const bytes = Buffer.alloc(to - from);
  const descriptor = fs.openSync(file, "r");
  try {
    return bytes.subarray(0, fs.readSync(descriptor, bytes, { position: from }));
  } finally {
    fs.closeSync(descriptor);
  }
}
