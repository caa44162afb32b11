import { resolve } from "node:path";
import { z } from "zod";
import type { QueueSource } from "../../ports/pool-spec.js";
import { hostOf } from "../../queues/address.js";
import { settingsRead, sourceKeyOf } from "../../queues/declarations.js";
import { SOURCES } from "../../queues/registry.js";
import type { SourceSetting, SourceType } from "../../queues/source.js";
import * as field from "../parsing/fields.js";
import { oneOf } from "../parsing/values.js";
import { choicesOf, type Registry, type SettingTable, settingsOf, valuesFor } from "../settings/declaration.js";

// The `queues.*` settings and the `source` of a `worker.yml`, composed from what the sources declare.

export const QUEUE_TYPES = Object.keys(SOURCES);
export const [DEFAULT_QUEUE_TYPE = ""] = QUEUE_TYPES;
const KINDS = [...new Set(Object.values(SOURCES).flatMap(({ kinds = {} }) => Object.keys(kinds)))];
const parseKind = oneOf(KINDS);

/** A pool may choose another kind than the settings do, so a type reads the settings of all its kinds. */
function settingsWithKinds({ settings, kinds }: SourceType): SettingTable {
  if (!kinds) return settings;
  const declared = Object.entries(kinds).flatMap(([kind, { settings: own = {} }]) =>
    Object.entries(own).map(([key, setting]) => ({ kind, key, setting })),
  );
  const helpOf = (key: string): string =>
    declared.flatMap((each) => (each.key === key ? `${each.setting.help} (\`${each.kind}\`)` : [])).join("; ");
  const ofKinds = declared.map(({ key, setting }) => [key, { ...setting, help: helpOf(key), isRequired: false }]);
  const kind = { parse: parseKind, help: `the workers' library or layout, ${choicesOf(Object.keys(kinds))}` };
  return { ...settings, "queues.kind": kind, ...Object.fromEntries(ofKinds) };
}

export const QUEUE_BACKENDS: Registry = Object.fromEntries(
  Object.entries(SOURCES).map(([type, declared]) => [type, { settings: settingsWithKinds(declared) }]),
);

function fieldOf({ parse, isList }: SourceSetting): z.ZodType {
  const value = parse === parseKind ? field.choice(KINDS) : field.scalar(parse);
  const joined = field.list(field.text, 1000).transform((items) => items.join(",") as string | number | boolean);
  return isList ? z.union([value, joined.pipe(field.scalar(parse))], "must be a list, or a single value") : value;
}

const typeField = field.choice(QUEUE_TYPES);
const keyFields = Object.entries(settingsOf(QUEUE_BACKENDS)).map(
  ([key, setting]) => [sourceKeyOf(key), field.optional(fieldOf(setting)).describe(setting.help)] as const,
);

type OwnKeys = Readonly<Record<string, unknown>>;

export const sourceField: z.ZodType<OwnKeys> = z.union(
  [
    typeField.transform((type) => ({ type })),
    field.mapping({ type: field.optional(typeField), ...Object.fromEntries(keyFields) }),
  ],
  "must be a queue type, or a mapping with type",
);

/** `values` are all the settings, by their keys. Paths are resolved from `folder`. */
export function sourceFromSettings(values: OwnKeys, folder: string): QueueSource {
  const type = String(values["queues.type"]);
  const own = givenIn(valuesFor(QUEUE_BACKENDS[type] ?? { settings: {} }, values, folder));
  return { ...Object.fromEntries(own.map(([key, value]) => [sourceKeyOf(key), value])), type };
}

/** The setting that a key under `source` stands for. */
export function settingOf(sourceKey: string): string {
  return `queues.${sourceKey.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

const givenIn = (own: OwnKeys) => Object.entries(own).filter(([, value]) => value !== undefined);

/** A pool of another type than the settings' inherits nothing from them. Its own paths are resolved from `folder`. */
export function sourceOfPool(own: OwnKeys, settings: QueueSource, folder: string): QueueSource {
  const given = Object.fromEntries(givenIn(own));
  const inherited = given.type === undefined || given.type === settings.type ? settings : { type: settings.type };
  const source: Record<string, unknown> & QueueSource = { ...inherited, ...given };
  const isOtherServer = hostOf(source.url) !== hostOf(inherited.url);
  for (const [key, { isPath, isConnection, replacesKind }] of settingsRead(source)) {
    const value = given[key];
    if (value === undefined) {
      // The token or the sentinels of one server must not be used for another.
      if ((isConnection && isOtherServer) || (replacesKind && given.kind !== undefined)) delete source[key];
      continue;
    }
    if (isPath) source[key] = resolve(folder, String(value));
    if (replacesKind && given.kind === undefined) Object.assign(source, { kind: undefined });
  }
  return source;
}

/** The keys under a pool's `source` that have no effect, each with the reason. */
export function ignoredSourceKeys(own: OwnKeys, source: QueueSource): [key: string, why: string][] {
  const read = settingsRead(source);
  const kind = source.kind !== undefined && SOURCES[source.type]?.kinds?.[source.kind] ? source.kind : undefined;
  const why = `is ignored, because the source is ${source.type}${kind ? ` of kind ${kind}` : ""}`;
  const isRead = (key: string): boolean => key === "type" || (key === "kind" ? kind !== undefined : read.has(key));
  return givenIn(own).flatMap(([key]) => (isRead(key) ? [] : [[key, why]]));
}
