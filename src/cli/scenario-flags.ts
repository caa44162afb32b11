import { DEFAULT_SEED } from "../../simulator/scenario/draw.js";
import { readScenario, type ScenarioFile } from "../../simulator/scenario/reader.js";
import { wholeNumber } from "../config/parsing/values.js";
import { withOverrides } from "../config/settings/settings.js";
import { parseSetFlags } from "../config/settings/sources.js";
import { flagValue } from "./flag-values.js";

export const repeatable = { type: "string", array: true, nargs: 1 } as const;

/** The flags of the commands that run a scenario. */
export const scenarioFlags = {
  set: { ...repeatable, describe: "A setting for every run, as key=value" },
  seed: {
    type: "string",
    describe: "Draws the random load and crashes",
    defaultDescription: `${DEFAULT_SEED}`,
    coerce: flagValue("--seed", wholeNumber(0)),
  },
} as const;

/** The scenario with `--set` laid over its settings. */
export function scenarioFrom(given: string, { set = [] }: { readonly set?: string[] | undefined }): ScenarioFile {
  const file = readScenario(given);
  return { ...file, settings: withOverrides(file.settings, parseSetFlags(set), "--set") };
}

export const scenarioArgument = {
  type: "string",
  demandOption: true,
  describe: "A scenario file, such as record writes",
} as const;
