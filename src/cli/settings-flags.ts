import { existsSync } from "node:fs";
import type { Options } from "yargs";
import { type Parser, parseName } from "../config/parsing/values.js";
import { loadSettings, type SettingSources, type Settings } from "../config/settings/settings.js";
import { InputError, messageOf } from "../model/problems.js";
import { tell } from "./text/output.js";

export const DEFAULT_SETTINGS_FILE = "poolwright.properties";

/** For `coerce`: parses a flag's value, and names the flag when it is wrong. Of a repeated flag, the last wins. */
export function flagValue<T>(flag: string, parse: Parser<T>): (value: string | string[]) => T {
  return (value) => {
    try {
      return parse(String([value].flat().at(-1)));
    } catch (error) {
      throw new InputError(`${flag}: ${messageOf(error)}`);
    }
  };
}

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
