import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { notWritable } from "../../src/config/parsing/text-file.js";
import { replaceFile } from "../../src/files/replace.js";
import { InputError } from "../../src/model/problems.js";

/** By inode, since a link is the same file under another name. */
export function isSameFile(a: string, b: string): boolean {
  const [one, other] = [a, b].map((path) => (existsSync(path) ? statSync(path) : undefined));
  return one?.isFile() && other ? one.dev === other.dev && one.ino === other.ino : !one && resolve(a) === resolve(b);
}

/** Fails before a long run rather than after it, and touches nothing. */
export function checkOutput(file: string, inputs: readonly string[]): void {
  const input = inputs.find((other) => isSameFile(file, other));
  if (input !== undefined) throw new InputError(`${file} cannot be written: it is the input ${input}`);
  if (existsSync(file) && statSync(file).isDirectory())
    throw new InputError(`${file} cannot be written: it is a folder`);
  try {
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw notWritable(file, error);
  }
}

/** Leaves a file as it was unless all of the text is written. A pipe or a device is written to, not replaced. */
export async function writeWhole(file: string, text: string): Promise<void> {
  try {
    if (!existsSync(file)) await replaceFile(file, text);
    else if (statSync(file).isFile()) await replaceFile(realpathSync(file), text);
    else await writeFile(file, text);
  } catch (error) {
    throw notWritable(file, error);
  }
}
