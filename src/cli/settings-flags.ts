import { existsSync } from "node:fs";
import type { Options } from "yargs";
import { loadSettings, type SettingSources, type Settings } from "../config/settings.js";
import { printable } from "../model/format.js";

export const DEFAULT_SETTINGS_FILE = "poolwright.properties";

/** When a flag is repeated, the last wins. */
export const lastOf = (value: string | string[]): string => (Array.isArray(value) ? (value.at(-1) ?? "") : value);

export const settingsFlags = {
  config: {
    alias: "c",
    type: "string",
    requiresArg: true,
    coerce: lastOf,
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
  for (const warning of settings.warnings) process.stderr.write(`warning: ${printable(warning)}\n`);
  return settings;
}
