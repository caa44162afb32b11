import { type Registry, settingsOf, typesReading } from "./declaration.js";
import type { Evaluated } from "./values.js";

/** A setting that chooses a back end, such as `cluster.type`, and what it chooses among. */
export interface Choice {
  readonly typeKey: string;
  readonly registry: Registry;
}

/** A setting that cannot hold as it is given. */
export interface Conflict {
  readonly key: string;
  /** Follows the key in the message. */
  readonly cause: string;
  /** The setting that it cannot hold with. */
  readonly other?: string | undefined;
}

/** Keys of other back ends than the chosen one, and keys that the chosen one lacks. */
export function checkChoice({ typeKey, registry }: Choice, { values, given, wrong }: Evaluated) {
  const type = String(values[typeKey]);
  const own = registry[type]?.settings ?? {};
  const conflicts: Conflict[] = [];
  const warnings: string[] = [];
  for (const [key, { isAddress }] of Object.entries(settingsOf(registry))) {
    const place = given.get(key)?.place;
    if (own[key]?.isRequired && !place) conflicts.push({ key: typeKey, cause: `needs ${key}`, other: key });
    if (own[key] || !place || wrong.has(typeKey)) continue;
    if (isAddress && !given.has(typeKey)) {
      const cause = `needs ${typeKey}=${typesReading(key, registry).join(" or ")}, but that is ${type}`;
      conflicts.push({ key, cause, other: typeKey });
    } else warnings.push(`${place}: ${key} is ignored, because ${typeKey} is ${type}`);
  }
  return { conflicts, warnings };
}
