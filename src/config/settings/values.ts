import { distance } from "fastest-levenshtein";
import { InputError } from "../../model/problems.js";
import { parseDuration } from "../../model/units.js";
import { nearest, unknownName } from "../parsing/nearest.js";
import { parseText, ungrouped } from "../parsing/values.js";
import type { Assignment } from "./sources.js";
import { KEY_BY_NAME, SETTING_ROWS, SETTINGS, type SettingKey, type SettingValues } from "./table.js";

export interface Evaluated {
  /** A value that is missing or wrong has its default here, so that other problems can still be found. */
  readonly values: SettingValues;
  /** The assignment that won, for each key that has one. */
  readonly given: ReadonlyMap<SettingKey, Assignment>;
  /** The keys with a value that could not be read. */
  readonly wrong: ReadonlySet<SettingKey>;
  readonly errors: string[];
  readonly warnings: string[];
}

const DEFAULTS = Object.fromEntries(
  SETTING_ROWS.map(([key, setting]) => [key, setting.default && setting.parse(setting.default)]),
);

const MAX_TYPOS = 3;

/** A file that is shared with WMS or MR3 has other keys of theirs. One that is nearly an alias is a misspelling. */
function isForeignKey(name: string): boolean {
  return /^(bep|mr3)\./.test(name) && distance(name, nearest(name, [...KEY_BY_NAME.keys()])) > MAX_TYPOS;
}

function parsed(key: SettingKey, { name, text }: Assignment): unknown {
  const trimmed = parseText(text).trim();
  if (trimmed === "") return DEFAULTS[key];
  const bareIsMs = /(\.ms|fixed-delay)$/.test(name);
  return SETTINGS[key].parse(bareIsMs ? `${parseDuration(ungrouped(trimmed), { bareIsMs })}ms` : trimmed);
}

/** Parses assignments in order, so that the later wins. An empty value restores the default. */
export function evaluate(assignments: readonly Assignment[]): Evaluated {
  const values: Record<string, unknown> = { ...DEFAULTS };
  const given = new Map<SettingKey, Assignment>();
  const wrong = new Set<SettingKey>();
  const errors: string[] = [];
  const warnings: string[] = [];
  for (const assignment of assignments) {
    const { name, place, source } = assignment;
    const key = KEY_BY_NAME.get(name);
    if (key === undefined) {
      if (isForeignKey(name)) warnings.push(`${place}: ${name} is not used by Poolwright`);
      else errors.push(`${place}: ${unknownName("key", name, [...KEY_BY_NAME.keys()])}`);
      continue;
    }
    try {
      const value = parsed(key, assignment);
      const earlier = given.get(key);
      if (earlier?.source === source && JSON.stringify(value) !== JSON.stringify(values[key])) {
        if (earlier.name === name) warnings.push(`${place}: ${name} overrides its value at ${earlier.place}`);
        else errors.push(`${place}: ${name} conflicts with ${earlier.name} (${earlier.place}), the same setting`);
      }
      values[key] = value;
      if (assignment.text.trim() === "") given.delete(key);
      else given.set(key, assignment);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      wrong.add(key);
      errors.push(`${place}: ${name}: ${error.message}`);
    }
  }
  return { values: values as SettingValues, given, wrong, errors, warnings };
}
