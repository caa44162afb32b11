import { resolve } from "node:path";
import type { Parser } from "../parsing/values.js";

// How a setting is declared: in the general table, or by a cluster or a queue source in its own folder.

export interface Setting<T = unknown> {
  readonly parse: Parser<T>;
  /** As it would be written in a file. */
  readonly default?: string;
  readonly alias?: string;
  readonly help: string;
  /** A file or folder, which is resolved from the folder of the settings file. */
  readonly isPath?: boolean;
  /** Its back end cannot work without it. */
  readonly isRequired?: boolean;
  /** It says where its back end is, so a file that gives it and names no type has forgotten the type. */
  readonly isAddress?: boolean;
}

/** By full key, such as `cluster.url`. */
export type SettingTable = Readonly<Record<string, Setting>>;

export type ValuesOf<Table extends SettingTable> = {
  readonly [Key in keyof Table]:
    | ReturnType<Table[Key]["parse"]>
    | (Table[Key] extends { default: string } | { isRequired: true } ? never : undefined);
};

/** A cluster or a queue source, as the settings see it. */
export interface Backend<Table extends SettingTable = SettingTable> {
  /** Every key that it reads. Back ends may share a key, and must then give it the same `parse` and `default`. */
  readonly settings: Table;
}

/** By the value of `cluster.type` or `queues.type` that chooses each. */
export type Registry = Readonly<Record<string, Backend>>;

/** `a`, `b` or `c` */
export function choicesOf(names: readonly string[]): string {
  const quoted = names.map((name) => `\`${name}\``);
  return [quoted.slice(0, -1).join(", "), quoted.at(-1)].filter(Boolean).join(" or ");
}

/** What a key means to each back end that reads it, with those that say the same thing together. */
export function helpByType(helps: readonly (readonly [type: string, help: string])[]): string {
  const texts = [...new Set(helps.map(([, help]) => help))];
  const typesOf = (text: string) => helps.filter(([, help]) => help === text).map(([type]) => type);
  return texts.map((text) => `For ${choicesOf(typesOf(text))}: ${text}`).join(". ");
}

/** The types whose back ends read a setting. */
export function typesReading(key: string, registry: Registry): string[] {
  return Object.keys(registry).filter((type) => registry[type]?.settings[key]);
}

/** The keys of all the back ends, each once. */
export function settingsOf(registry: Registry): SettingTable {
  const declared = Object.entries(registry).flatMap(([type, { settings }]) =>
    Object.entries(settings).map(([key, setting]) => ({ type, key, setting })),
  );
  const helpOf = (key: string): string =>
    helpByType(declared.filter((other) => other.key === key).map(({ type, setting }) => [type, setting.help]));
  return Object.fromEntries(declared.map(({ key, setting }) => [key, { ...setting, help: helpOf(key) }]));
}

/** The values of one back end's keys, with paths resolved from `folder`. */
export function valuesFor(
  { settings }: Backend,
  values: Readonly<Record<string, unknown>>,
  folder: string,
): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(settings).map(([key, { isPath }]) => {
      const value = values[key];
      return [key, isPath && typeof value === "string" ? resolve(folder, value) : value];
    }),
  );
}
