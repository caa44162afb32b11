import { createReadStream } from "node:fs";
import { type FileHandle, open, rm } from "node:fs/promises";
import { join } from "node:path";
import { syncPath } from "../files/replace.js";

// `batch run` stores a result as one of these bytes, followed by the output itself or by the name of its file.
const INLINE = 0;
const IN_FILE = 1;

const MAX_INLINE_BYTES = 256 * 1024;

/** Takes a command's output, of any size, in bounded memory. */
export class ResultWriter {
  readonly #folder: string;
  readonly #name: string;
  #chunks: Buffer[] = [];
  #bytes = 0;
  #file: FileHandle | undefined;

  constructor(folder: string, name: string) {
    this.#folder = folder;
    this.#name = name;
  }

  write(chunk: Buffer): Promise<void> | undefined {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    return this.#bytes > MAX_INLINE_BYTES ? this.#spill() : undefined;
  }

  /** What to store. A file that it names is durable. */
  async finish(): Promise<Buffer> {
    if (!this.#file) return Buffer.concat([Buffer.of(INLINE), ...this.#chunks]);
    await this.#spill();
    await this.#file.sync();
    await this.#file.close();
    await syncPath(this.#folder);
    return Buffer.concat([Buffer.of(IN_FILE), Buffer.from(this.#name)]);
  }

  async discard(): Promise<void> {
    if (!this.#file) return;
    await this.#file.close();
    await rm(join(this.#folder, this.#name), { force: true });
  }

  async #spill(): Promise<void> {
    this.#file ??= await open(join(this.#folder, this.#name), "w", 0o600);
    const bytes = Buffer.concat(this.#chunks);
    [this.#chunks, this.#bytes] = [[], 0];
    await this.#file.appendFile(bytes);
  }
}

/** The name of the file that holds a stored result, unless it holds the output itself. */
export function spilledFileOf(result: Buffer): string | undefined {
  return result[0] === INLINE ? undefined : result.subarray(1).toString();
}

/** The output that stored results stand for. */
export async function* unspilled(folder: string, results: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const result of results) {
    const file = spilledFileOf(result);
    if (file === undefined) yield result.subarray(1);
    else yield* createReadStream(join(folder, file));
  }
}
