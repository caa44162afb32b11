import { constants, createWriteStream, statSync } from "node:fs";
import { access, open, realpath, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { notWritable, systemCause } from "../config/parsing/text-file.js";

const isStandardOutput = (path: string): boolean => path === "-" || path === "/dev/stdout";

/** Makes a file's content, or a folder's names, durable. */
async function syncPath(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}

/** Refuses an output that cannot be written before the work is done, not after it. */
export async function checkOutput(path: string): Promise<void> {
  if (isStandardOutput(path)) return;
  try {
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error("it is a folder");
    await access(existing && !existing.isFile() ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw notWritable(path, error);
  }
}

/** A file gets its name only when it is whole and durable. A pipe, a device or `-` is written as it is. */
export async function writeOutput(path: string, chunks: AsyncIterable<Buffer>): Promise<void> {
  try {
    if (isStandardOutput(path)) return await pipeline(chunks, process.stdout, { end: false });
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) return await pipeline(chunks, createWriteStream(path));
    await replace(existing ? await realpath(path) : path, chunks, existing?.mode);
  } catch (error) {
    throw new Error(`cannot write ${path}: ${systemCause(error)}`);
  }
}

async function replace(path: string, chunks: AsyncIterable<Buffer>, mode: number | undefined): Promise<void> {
  // Always the same name, so that what a crash leaves is replaced by the next run.
  const partial = join(dirname(path), `.${basename(path)}.partial`);
  await rm(partial, { force: true });
  try {
    await writeFile(partial, chunks, { flag: "wx", mode });
    await syncPath(partial);
    await rename(partial, path);
    await syncPath(dirname(path));
  } finally {
    await rm(partial, { force: true });
  }
}
