import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readTextFile } from "../../src/config/parsing/text-file.js";
import { InputError } from "../../src/model/problems.js";
import { MAX_TRACE_BYTES } from "../scenario/limits.js";
import { parseCsvTrace } from "./csv.js";
import { findHeader } from "./csv-header.js";

const MAX_POOLS_SHOWN = 50;

/** By its name, or else by its header: the output of `sacct` is saved under any name. */
export function looksLikeTrace(file: string): boolean {
  if (/\.(csv|tsv|psv|swf|txt)$/i.test(file)) return true;
  try {
    // A pipe has been read already, and a named one would wait for another writer.
    if (/\.(ya?ml|json)$/i.test(file) || !statSync(file).isFile()) return false;
    findHeader(readTextFile(file, MAX_TRACE_BYTES), file, {}, false);
    return true;
  } catch {
    return false;
  }
}

const quoted = (name: string): string => (/^\w[\w.-]*$/.test(name) ? name : JSON.stringify(name));

/** What to tell someone who gave a trace in place of a scenario: a scenario that runs it, as far as it can be read. */
export function howToRunTrace(file: string): string {
  const { names, problem } = inspect(file);
  const pools = (names ?? ["jobs"]).map((name) => `  ${quoted(name)}: { cpu: 1, memory: 2GB, startup: 20s }`);
  const scenario = join(dirname(file), "scenario.yml");
  return [
    `${file} is a trace, not a scenario: it does not say what nodes there are, or how large the workers are.`,
    ...(problem ? [`It cannot be read yet, so the scenario below gives all its tasks to one pool. ${problem}`] : []),
    `Save this as ${scenario}, put in your own sizes, and run poolwright simulate ${scenario}`,
    "",
    "nodes:",
    "  - { name: std, count: 4, cpu: 16, memory: 64GB }",
    ...(pools.length > 0 ? ["pools:", ...pools] : []),
    "load:",
    `  - { trace: ${quoted(basename(file))}${names ? "" : ", pool: jobs"} }`,
  ].join("\n");
}

/** Unset if it names no pools, or too many. Throws an `InputError` for a file that is no trace even without them. */
function poolsIn(file: string): string[] | undefined {
  const text = readTextFile(file, MAX_TRACE_BYTES);
  if (!findHeader(text, file, {}, false).columns.pool) return undefined;
  const names = new Set(parseCsvTrace(text, file, {}).pool);
  return names.size <= MAX_POOLS_SHOWN ? [...names] : undefined;
}

/** Where the trace cannot be read, its pools are not known, so the scenario comes with the cause. */
function inspect(file: string): { readonly names?: string[] | undefined; readonly problem?: string } {
  try {
    return { names: /\.swf$/i.test(file) ? [] : poolsIn(file) };
  } catch (error) {
    if (error instanceof InputError) return { problem: error.message };
    throw error;
  }
}
