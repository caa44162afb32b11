import { existsSync } from "node:fs";
import type { Options } from "yargs";
import { parseName } from "../config/parsing/values.js";
import { loadSettings, type SettingSources, type Settings } from "../config/settings/settings.js";
import { flagValue } from "./flag-values.js";
import { tell } from "./text/output.js";

export const DEFAULT_SETTINGS_FILE = "poolwright.properties";

export const settingsFlags = {
  config: {
    alias: "c",
    type: "string",
    requiresArg: true,
    coerce: flagValue("--config", parseName),
    describe: "The settings file",
    defaultDescription: `$POOLWRIGHT_CONFIG, or ./${DEFAULT_SETTINGS_FILE} if it exists`,
  },
  set: { type: "string", array: true, nargs: 1, describe: "Override a setting: key=value" },
} as const satisfies Record<string, Options>;

export interface SettingsFlags {
  readonly config?: string | undefined;
  readonly set?: readonly string[] | undefined;
}

export function settingSources({ config, set }: SettingsFlags): SettingSources {
  const found = existsSync(DEFAULT_SETTINGS_FILE) ? DEFAULT_SETTINGS_FILE : undefined;
  return { file: config ?? (process.env.POOLWRIGHT_CONFIG || found), env: process.env, set };
}

/** The settings that the flags and the environment give. Their warnings go to standard error. */
export function settingsFrom(flags: SettingsFlags): Settings {
  const settings = loadSettings(settingSources(flags));
  for (const warning of settings.warnings) tell(`warning: ${warning}`);
  return settings;
}
