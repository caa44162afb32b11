import { constants, createWriteStream, statSync } from "node:fs";
import { access, realpath } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { notWritable, systemCause } from "../config/parsing/text-file.js";
import { replaceFile } from "../files/replace.js";
import { InputError } from "../model/problems.js";

const isStandardOutput = (path: string): boolean => path === "-" || path === "/dev/stdout";

/** Refuses files that cannot be written before the work is done, not after it. */
export async function checkOutputs({
  input,
  output,
  rejects,
}: Partial<Record<"input" | "output" | "rejects", string | undefined>>): Promise<void> {
  if (input && rejects && input !== "-" && resolve(input) === resolve(rejects))
    throw new InputError("the rejects must not be the input");
  const paths = [output, rejects].filter((path) => path !== undefined);
  const [first, second] = paths.map((path) => (isStandardOutput(path) ? "-" : resolve(path)));
  if (second !== undefined && first === second && first !== "/dev/null")
    throw new InputError("the rejects must not be the output");
  for (const path of paths) await checkOutput(path);
}

async function checkOutput(path: string): Promise<void> {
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
    await replaceFile(existing ? await realpath(path) : path, chunks, existing?.mode);
  } catch (error) {
    throw new Error(`cannot write ${path}: ${systemCause(error)}`);
  }
}
