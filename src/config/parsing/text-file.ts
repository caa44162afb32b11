import { closeSync, openSync, readSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { formatMemory } from "../../model/format.js";
import { InputError, messageOf } from "../../model/problems.js";

export const MEGABYTE = 1024 * 1024;

/** `no such file or directory`, without the code, call and path that Node adds. */
export function systemCause(error: unknown): string {
  const { errno = 0 } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}

/** Reads no further than the limit, so a pipe or a device is as safe as a file. */
function readUpTo(file: string, maxBytes: number): Buffer {
  const buffer = Buffer.allocUnsafe(maxBytes);
  const descriptor = file === "-" || file === "/dev/stdin" ? 0 : openSync(file, "r");
  try {
    let length = 0;
    for (let read = 1; read > 0 && length < maxBytes; length += read) {
      read = readSync(descriptor, buffer, length, maxBytes - length, null);
    }
    return buffer.subarray(0, length);
  } finally {
    if (descriptor !== 0) closeSync(descriptor);
  }
}

/** A UTF-8 file without its byte-order mark; `-` is standard input. Throws an `InputError`. */
export function readTextFile(file: string, maxBytes: number): string {
  let bytes: Buffer;
  try {
    bytes = readUpTo(file, maxBytes + 1);
  } catch (error) {
    throw new InputError(`${file} cannot be read: ${systemCause(error)}`);
  }
  if (bytes.length > maxBytes) {
    throw new InputError(`${file} is larger than the limit of ${formatMemory(maxBytes / MEGABYTE)}`);
  }
  if (bytes.includes(0)) throw new InputError(`${file} is not UTF-8 text: save it as UTF-8`);
  return new TextDecoder().decode(bytes);
}

export function notWritable(file: string, error: unknown): InputError {
  return new InputError(`${file} cannot be written: ${systemCause(error)}`);
}
