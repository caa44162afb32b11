import type { Options } from "yargs";
import { parseName, wholeNumber } from "../../config/parsing/values.js";
import { parseRange } from "../../tasks/range.js";
import { valueFlag } from "../flag-values.js";

function checkedRange(text: string): string {
  parseRange(text);
  return text;
}

export const inputFlags = {
  input: valueFlag("input", parseName, "The file of lines, or - for standard input"),
  range: { ...valueFlag("range", checkedRange, "Numbers in place of a file: 1..2000000"), conflicts: "input" },
  "package-size": { ...valueFlag("package-size", wholeNumber(1), "Lines to a package"), defaultDescription: "1000" },
  header: { type: "boolean", implies: "input", describe: "The input is CSV: repeat its header in every package" },
  quotes: {
    type: "boolean",
    describe: "With --header, --no-quotes makes quotes plain text, so that every line feed ends a record",
  },
} as const satisfies Record<string, Options>;

export const outputFlag = valueFlag("output", parseName, "The file for the merged results, or - for standard output");

export const queueFlag = { queue: valueFlag("queue", parseName, "One of the pool's queues, if not its first") };

export const failureFlags = {
  "allow-failed": { type: "boolean", describe: "Write the output without the failed packages, and exit with 0" },
  rejects: valueFlag("rejects", parseName, "A file for the input of the failed packages"),
} as const satisfies Record<string, Options>;
