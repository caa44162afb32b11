import { z } from "zod";
import { unknownName } from "../../src/config/parsing/nearest.js";
import { validated } from "../../src/config/parsing/yaml-file.js";
import { checkBounds, type PoolFields } from "../../src/config/pools/pool-fields.js";
import { withOverrides } from "../../src/config/settings/settings.js";
import { parseSetFlags } from "../../src/config/settings/sources.js";
import { SETTING_BY_NAME } from "../../src/config/settings/table.js";
import { InputError } from "../../src/model/problems.js";
import { scenarioPool } from "./pools.js";
import type { ScenarioFile } from "./reader.js";
import { nodeGroup, parseGroupSize, resized } from "./resize.js";
import { poolKeys } from "./schema.js";

/** A comma that another change follows, and not one within a setting's list. */
const SEPARATOR = /,\s*(?=nodes\b|pools\.|[\w*-]+\.[\w.-]+\s*=)/;

const boundsSchema = z.custom<PoolFields>().superRefine(checkBounds);

/** The same tasks with other settings, nodes or pools: `scaling.goal=shortest-wait,nodes.std=+2,pools.ocr.max=8`. */
export function withChanges(file: ScenarioFile, changes: string): ScenarioFile {
  const assignments = changes.split(SEPARATOR);
  if (!assignments.every((text) => /^[^=]+=/.test(text))) {
    throw new InputError("--what-if needs key=value, such as nodes=+2, pools.ocr.max=8 or scaling.goal=shortest-wait");
  }
  let changed = file;
  for (const [key, value] of Object.entries(parseSetFlags(assignments)))
    changed = withChange(changed, key, value.trim());
  for (const { name, fields } of changed.pools) {
    validated(fields, boundsSchema, () => `--what-if: pool ${name}`);
  }
  return changed;
}

function withChange(file: ScenarioFile, key: string, value: string): ScenarioFile {
  const nodes = /^nodes(?:\.(.+))?$/.exec(key);
  const pool = poolKeyOf(file, key);
  if (!nodes && !pool) return { ...file, settings: withOverrides(file.settings, { [key]: value }, "--what-if") };
  try {
    if (pool) return withPoolKey(file, pool.name, pool.key, value);
    const group = nodeGroup(file, nodes?.[1]);
    return resized(file, group, parseGroupSize(group, value));
  } catch (error) {
    throw error instanceof InputError ? new InputError(`--what-if: ${error.message}`) : error;
  }
}

/** `pools.ocr.max`, or just `ocr.max`. */
function poolKeyOf({ pools }: ScenarioFile, text: string): { name: string; key: string } | undefined {
  const [, prefix, name = "", key = ""] = /^(pools\.)?(.+)\.([^.]+)$/.exec(text) ?? [];
  const isPool = name === "*" || pools.some((pool) => pool.name === name);
  // A pool may be called `tasks` or `cluster`, like the first word of a setting.
  const isSetting = SETTING_BY_NAME.has(text);
  return prefix || (isPool && !isSetting) ? { name, key } : undefined;
}

/** `*` is every pool, and an empty value takes the key away. */
export function withPoolKey(file: ScenarioFile, name: string, key: string, value: string): ScenarioFile {
  const names = file.pools.map((pool) => pool.name);
  if (name !== "*" && !names.includes(name)) throw new InputError(unknownName("pool", name, names));
  if (value === "" && (key === "cpu" || key === "memory")) throw new InputError(`pool ${name}: ${key} has no value`);
  const change = validated({ [key]: value || null }, poolKeys, () => `pool ${name}`).value;
  const pools = file.pools.map((pool) =>
    name === "*" || pool.name === name ? scenarioPool(pool.name, { ...pool.fields, ...change }) : pool,
  );
  return { ...file, pools };
}
