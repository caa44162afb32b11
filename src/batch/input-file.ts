import { createHash } from "node:crypto";
import { constants, createWriteStream, fstatSync, type Stats } from "node:fs";
import { access, type FileHandle, open, rm } from "node:fs/promises";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { systemCause } from "../config/parsing/text-file.js";
import { InputError } from "../model/problems.js";
import { cut, type Package, type Splitting } from "../tasks/input/packages.js";

const CHUNK_BYTES = 256 * 1024;

/** From a first byte up to, and without, an end. */
export type Extent = readonly [start: number, end: number];

const isStandardInput = (path: string): boolean => path === "-" || path === "/dev/stdin";

const refusing = (path: string) => (error: unknown) => {
  throw new InputError(`${path} cannot be read: ${systemCause(error)}`);
};

async function openForReading(path: string): Promise<{ handle: FileHandle; stats: Stats }> {
  const handle = await open(path).catch(refusing(path));
  const stats = await handle.stat();
  if (!stats.isDirectory()) return { handle, stats };
  await handle.close();
  throw new InputError(`${path} cannot be read: it is a folder`);
}

/** Refuses a misspelt name before anything is created. It opens nothing, which would disturb a pipe. */
export async function checkInput(path: string): Promise<void> {
  if (!isStandardInput(path)) await access(path, constants.R_OK).catch(refusing(path));
}

/** A file, a pipe, or `-` for standard input, to be read once. */
export async function inputStream(path: string): Promise<Readable> {
  return isStandardInput(path) ? process.stdin : (await openForReading(path)).handle.createReadStream();
}

/** An input that is read in place: a package is the extents of its bytes, so nothing of it is copied or held. */
export class InputFile {
  readonly #handle: FileHandle;
  readonly #opened: Stats;

  /** What can be read only once is first copied to `spool`, whose name is removed at once. */
  static async open(path: string, spool: string): Promise<InputFile> {
    const opened = isStandardInput(path) ? undefined : await openForReading(path);
    if (opened?.stats.isFile()) return new InputFile(path, opened.handle, opened.stats);
    try {
      await pipeline(opened?.handle.createReadStream() ?? process.stdin, createWriteStream(spool, { mode: 0o600 }));
      const { handle, stats } = await openForReading(spool);
      return new InputFile(path, handle, stats);
    } catch (error) {
      throw new Error(`cannot copy ${path} to ${spool}: ${systemCause(error)}`);
    } finally {
      await rm(spool, { force: true });
    }
  }

  private constructor(
    readonly path: string,
    handle: FileHandle,
    opened: Stats,
  ) {
    this.#handle = handle;
    this.#opened = opened;
  }

  get descriptor(): number {
    return this.#handle.fd;
  }

  isSameFileAs({ dev, ino }: Stats): boolean {
    return dev === this.#opened.dev && ino === this.#opened.ino;
  }

  async digest(): Promise<string> {
    const hash = createHash("sha256");
    for await (const chunk of this.#chunks()) hash.update(chunk);
    return hash.digest("hex");
  }

  /** Each payload is the package's extents as JSON. */
  async *packages(splitting: Splitting): AsyncGenerator<Package> {
    let header: Extent[] = [];
    let [start, end] = [0, 0];
    let headerHash = createHash("sha256");
    let hash = headerHash.copy();
    try {
      for await (const { part, bytes, lines } of cut(this.#chunks(), splitting)) {
        end += bytes.length;
        hash.update(bytes);
        if (!lines) continue;
        if (part === 0) [header, headerHash] = [[[start, end]], hash];
        else
          yield {
            payload: Buffer.from(JSON.stringify([...header, [start, end]])),
            lines,
            digest: hash.digest("base64"),
          };
        [start, hash] = [end, headerHash.copy()];
      }
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${this.path}: ${error.message}`) : error;
    }
    this.checkUnchanged();
  }

  /** The bytes that payloads of `packages` stand for, with a header only before the first. */
  async *contentOf(payloads: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let isFirst = true;
    for await (const payload of payloads) {
      const extents: Extent[] = JSON.parse(payload.toString());
      for (const extent of extents.slice(isFirst ? 0 : -1)) {
        for await (const chunk of this.#chunks(extent)) yield Buffer.from(chunk);
      }
      isFirst = false;
    }
    this.checkUnchanged();
  }

  /** A result is taken only after this, so none is ever made from other bytes than those that were digested. */
  checkUnchanged(): void {
    const { size, mtimeMs } = fstatSync(this.descriptor);
    if (size === this.#opened.size && mtimeMs === this.#opened.mtimeMs) return;
    throw new Error(`${this.path} has changed while the batch ran. With its old content, the same command resumes`);
  }

  close(): Promise<void> {
    return this.#handle.close();
  }

  /** Each chunk is valid until the next is asked for. */
  async *#chunks([start, end]: Extent = [0, Number.POSITIVE_INFINITY]): AsyncGenerator<Buffer> {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let position = start; position < end; ) {
      const { bytesRead } = await this.#handle.read(buffer, 0, Math.min(buffer.length, end - position), position);
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }
}
