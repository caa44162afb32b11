import { readdirSync, readFileSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect } from "vitest";
import { BUILT } from "../support/cli.js";
import { writeFiles } from "../support/files.js";

const RELEASE = "0.1.0";
const FOLDER = join(import.meta.dirname, RELEASE);
const MAX_PLAIN_BYTES = 16 * 1024;

export function filesIn(folder: string): Record<string, Buffer> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  const files = names.filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name))]));
}

export function store(name: string, content: string | Buffer) {
  for (const path of [`${tmpdir()}/`, BUILT]) expect(content.includes(path), `${name} names ${path}`).toBe(false);
  const isLarge = typeof content !== "string" && content.length > MAX_PLAIN_BYTES;
  writeFiles(FOLDER, isLarge ? { [`${name}.gz`]: gzipSync(content) } : { [name]: content });
}

export const storeJson = (name: string, value: unknown) => store(name, `${JSON.stringify(value, null, 1)}\n`);
export const storedPath = (name: string) => join(FOLDER, name);
export const storedJson = (name: string) => JSON.parse(readFileSync(storedPath(name), "utf8"));

/** The files of a stored folder as the release left them, under the path `into`. */
export function storedFiles(name: string, into: string) {
  return Object.fromEntries(
    Object.entries(filesIn(storedPath(name))).map(([file, bytes]) => [
      join(into, file.replace(/\.gz$/, "")),
      file.endsWith(".gz") ? gunzipSync(bytes) : bytes,
    ]),
  );
}

/** Fails if the release offered a line that is not among `lines`. */
export function expectStillOffered(name: string, lines: string[]) {
  const file = `surface/${name}.txt`;
  if (process.env.CAPTURE_RELEASE) store(file, `${[...new Set(lines)].sort().join("\n")}\n`);
  const released = readFileSync(storedPath(file), "utf8").trim().split("\n");
  const gone = released.filter((line) => !lines.includes(line));
  expect(gone, `what ${RELEASE} offered and is gone`).toEqual([]);
}

/** A line for each field of a JSON value, with its type: `status.pools[].name: string`. A `null` has no type. */
export function fieldsOf(path: string, value: unknown): string[] {
  if (value === null) return [path];
  if (Array.isArray(value)) return [path, ...value.flatMap((item) => fieldsOf(`${path}[]`, item))];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  return [path, ...Object.entries(value).flatMap(([key, field]) => fieldsOf(`${path}.${key}`, field))];
}
