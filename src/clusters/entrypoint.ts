import { parseBoolean } from "../config/parsing/values.js";
import type { SettingTable } from "../config/settings/declaration.js";
import type { PoolSpec } from "../ports/pool-spec.js";

export const ENTRYPOINT_OPTIONS = {
  keepEntrypoint: {
    parse: parseBoolean,
    help: "`true` passes `command` to the image's ENTRYPOINT as arguments, instead of running it in its place",
  },
} as const satisfies SettingTable;

/** A container engine would hand `command` to the image's ENTRYPOINT. That suits only one that begins with an option. */
export function replacesEntrypoint({ image, command, clusterOptions }: PoolSpec): boolean {
  if (image === undefined || command?.[0] === undefined) return false;
  return !(clusterOptions?.keepEntrypoint ?? command[0].startsWith("-"));
}
