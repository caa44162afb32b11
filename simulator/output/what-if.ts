import { withOverrides } from "../../src/config/settings/settings.js";
import { parseSetFlags } from "../../src/config/settings/sources.js";
import { InputError } from "../../src/model/problems.js";
import { type DrawOptions, drawScenario } from "../scenario/draw.js";
import { resized } from "../scenario/nodes.js";
import type { ScenarioFile } from "../scenario/reader.js";
import type { Scenario } from "../scenario/scenario.js";

/** The same tasks with other settings or nodes. `changes` is like `scaling.goal=shortest-wait,nodes.std=+2`. */
export function changedScenario(file: ScenarioFile, draw: DrawOptions, changes: string): Scenario {
  const assignments = changes.split(/,\s*(?=nodes\b|[\w-]+\.[\w.-]+\s*=)/);
  if (!assignments.every((text) => /^[^=]+=/.test(text))) {
    throw new InputError("--what-if needs key=value, such as nodes=+2 or scaling.goal=shortest-wait");
  }
  let changed = { ...file, settings: withOverrides(file.settings, draw.settings ?? {}, "--set") };
  for (const [key, value] of Object.entries(parseSetFlags(assignments))) {
    const nodes = /^nodes(?:\.(.+))?$/.exec(key);
    if (nodes) changed = { ...changed, ...resized(changed, nodes[1], value.trim()) };
    else changed = { ...changed, settings: withOverrides(changed.settings, { [key]: value }, "--what-if") };
  }
  return drawScenario(changed, { ...draw, settings: {} });
}
