import { helpByType, settingsOf } from "../config/settings/declaration.js";
import type { ClusterPoolKey } from "./backend.js";
import { CLUSTER_TYPES, CLUSTERS, type ClusterType } from "./registry.js";

/** A cluster that lacks `template` or `image` cannot run the pool at all, and says so itself. */
const HARMLESS_TO_IGNORE = ["driver", "priority"] as const;

export function poolKeyHelp(key: ClusterPoolKey): string {
  return helpByType(
    CLUSTER_TYPES.flatMap((type) => {
      const help = CLUSTERS[type].poolKeys[key];
      return help === undefined ? [] : [[type, help] as const];
    }),
  );
}

/** The keys that any cluster adds to `worker.yml`. */
export const POOL_OPTIONS = settingsOf(
  Object.fromEntries(CLUSTER_TYPES.map((type) => [type, { settings: CLUSTERS[type].poolOptions ?? {} }])),
);

type Fields = Readonly<Record<string, unknown>>;

export function poolOptionsIn(fields: Fields, type: ClusterType): Fields | undefined {
  const given = Object.keys(CLUSTERS[type].poolOptions ?? {}).filter((key) => fields[key] !== undefined);
  return given.length > 0 ? Object.fromEntries(given.map((key) => [key, fields[key]])) : undefined;
}

export function ignoredPoolKeys(fields: Fields, type: ClusterType): string[] {
  const read = { ...CLUSTERS[type].poolKeys, ...CLUSTERS[type].poolOptions };
  return [...HARMLESS_TO_IGNORE, ...Object.keys(POOL_OPTIONS)].filter(
    (key) => fields[key] !== undefined && !(key in read),
  );
}
