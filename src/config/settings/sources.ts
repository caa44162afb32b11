import { distance } from "fastest-levenshtein";
import { Properties } from "properties-file/parser";
import { InputError } from "../../model/problems.js";
import { nearest } from "../parsing/nearest.js";
import { MEGABYTE, readTextFile } from "../parsing/text-file.js";
import { SETTING_BY_NAME } from "./table.js";
import { teamKeyOfVariable } from "./teams.js";

/** One `key=value`, as it was written. */
export interface Assignment {
  readonly name: string;
  readonly text: string;
  /** The file, the environment or the flags. Within one source, a key and its alias must agree. */
  readonly source: string;
  /** For messages: the source, with the line or the variable. */
  readonly place: string;
  /** Why it is refused, where `name` is only a guess at what was meant. */
  readonly misspelling?: string | undefined;
}

/** Java would keep a trailing comment and surrounding quotes as part of the value, which no setting wants. */
function plainValue(value: string): string {
  const quoted = /^(["'])(.*)\1(\s+#.*)?$/.exec(value.trim());
  return quoted?.[2] ?? value.split(/\s#|^#\s/, 1).join("");
}

/** Comments as INI files and programs write them. No key begins like this. */
const OTHER_COMMENT = /^(;|\/\/)/;
const BAD_ESCAPE = /^(?!\s*[#!]).*\\u(?![0-9a-fA-F]{4})/;

export function fileAssignments(file: string): Assignment[] {
  // To Java, a no-break space is text, and a space after a closing backslash ends the line.
  const lines = readTextFile(file, MEGABYTE)
    .split(/\r\n?|\n/)
    .map((line) => line.trim());
  try {
    return new Properties(lines.join("\n"))
      .getProperties()
      .filter(({ key }) => !OTHER_COMMENT.test(key))
      .map(({ key, value, startingLineNumber }) => ({
        name: key.trim(),
        text: plainValue(value),
        source: file,
        place: `${file}:${startingLineNumber}`,
      }));
  } catch {
    // The one thing that the format can get wrong.
    const line = lines.findIndex((content) => BAD_ESCAPE.test(content)) + 1;
    throw new InputError(`${file}${line ? `:${line}` : ""}: \\u needs four hex digits; write a backslash as \\\\`);
  }
}

const PREFIX = "POOLWRIGHT_";

const variableOf = (name: string): string => PREFIX + name.toUpperCase().replace(/[.-]/g, "_");

const NAME_BY_VARIABLE = new Map([...SETTING_BY_NAME.keys()].map((name) => [variableOf(name), name]));
const SECTIONS = [...SETTING_BY_NAME.values()].map(({ key }) => variableOf(key.replace(/\..*/, ".")));

/** Workers get these, and may run commands. They are one letter away from the `queues.*` settings. */
const WORKER_QUEUE_VARIABLE = /^POOLWRIGHT_QUEUE(_|S?$)/;

/** Other `POOLWRIGHT_*` variables are those of workers and tasks, or of the platform, and are left alone. */
function isMisspeltSetting(variable: string): boolean {
  if (!variable.startsWith(PREFIX) || WORKER_QUEUE_VARIABLE.test(variable)) return false;
  if (SECTIONS.some((section) => variable.startsWith(section))) return true;
  return !variable.startsWith(`${PREFIX}TASK_`) && distance(variable, nearestVariable(variable)) <= 2;
}

const nearestVariable = (variable: string): string => nearest(variable, [...NAME_BY_VARIABLE.keys()]);

export function environmentAssignments(env: NodeJS.ProcessEnv): Assignment[] {
  return Object.entries(env).flatMap(([variable, text = ""]) => {
    const known = teamKeyOfVariable(variable) ?? NAME_BY_VARIABLE.get(variable);
    if (!known && !isMisspeltSetting(variable)) return [];
    const name = known ?? NAME_BY_VARIABLE.get(nearestVariable(variable)) ?? variable;
    const misspelling = known
      ? undefined
      : `the variable ${variable} is not a setting; did you mean ${variableOf(name)}?`;
    return [{ name, text, source: "the environment", place: variable, misspelling }];
  });
}

/** The values of `--set key=value`. */
export function parseSetFlags(flags: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    flags.map((flag) => {
      const [, name, text] = /^([^=]+)=(.*)$/s.exec(flag) ?? [];
      if (name === undefined || text === undefined) throw new InputError("--set needs key=value");
      return [name.trim(), text];
    }),
  );
}

export type Overrides = Readonly<Record<string, string | number | boolean>>;

export function plainAssignments(overrides: Overrides, source: string): Assignment[] {
  return Object.entries(overrides).map(([name, value]) => ({ name, text: String(value), source, place: source }));
}
