import { distance } from "fastest-levenshtein";
import { InputError } from "../../model/problems.js";
import { parseDuration } from "../../model/units.js";
import { nearest, unknownName } from "../parsing/nearest.js";
import { parseText, ungrouped } from "../parsing/values.js";
import type { Setting } from "./declaration.js";
import type { Assignment } from "./sources.js";
import { SETTING_BY_NAME, SETTING_ROWS, type SettingValues } from "./table.js";
import { teamKey } from "./teams.js";

export interface Evaluated {
  /** A value that is missing or wrong has its default here, so that other problems can still be found. */
  readonly values: SettingValues;
  /** The assignment that won, for each key that has one. */
  readonly given: ReadonlyMap<string, Assignment>;
  /** The keys with a value that could not be read. */
  readonly wrong: ReadonlySet<string>;
  /** The keys nearest to those that do not exist. */
  readonly misspelt: ReadonlySet<string>;
  readonly errors: string[];
  readonly warnings: string[];
}

const DEFAULTS = Object.fromEntries(
  SETTING_ROWS.map(([key, setting]) => [key, setting.default && setting.parse(setting.default)]),
);

const NAMES = [...SETTING_BY_NAME.keys()];
const MAX_TYPOS = 3;

/** A file that is shared with WMS or MR3 has other keys of theirs. One that is nearly an alias is a misspelling. */
function isForeignKey(name: string): boolean {
  return /^(bep|mr3)\./.test(name) && distance(name, nearest(name, NAMES)) > MAX_TYPOS;
}

function parsed(key: string, { parse }: Setting, { name, text }: Assignment): unknown {
  const trimmed = parseText(text).trim();
  if (trimmed === "") return DEFAULTS[key];
  const bareIsMs = /(\.ms|fixed-delay)$/.test(name);
  return parse(bareIsMs ? `${parseDuration(ungrouped(trimmed), { bareIsMs })}ms` : trimmed);
}

/** Parses assignments in order, so that the later wins. An empty value restores the default. */
export function evaluate(assignments: readonly Assignment[]): Evaluated {
  const values: Record<string, unknown> = { ...DEFAULTS };
  const given = new Map<string, Assignment>();
  const wrong = new Set<string>();
  const misspelt = new Set<string>();
  const errors: string[] = [];
  const warnings: string[] = [];
  for (const assignment of assignments) {
    const { name, place, source, misspelling } = assignment;
    const team = teamKey(name);
    const setting = SETTING_BY_NAME.get(team?.row ?? name);
    if (setting === undefined && isForeignKey(name)) {
      warnings.push(`${place}: ${name} is not used by Poolwright`);
      continue;
    }
    if (setting === undefined || misspelling) {
      errors.push(misspelling ?? `${place}: ${unknownName("key", name, NAMES)}`);
      misspelt.add(nearest(name, NAMES));
      continue;
    }
    const { key } = team ?? setting;
    try {
      const value = parsed(key, setting, assignment);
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
  return { values: values as SettingValues, given, wrong, misspelt, errors, warnings };
}
