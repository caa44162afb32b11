import { parseBoolean } from "../config/parsing/values.js";
import type { SettingTable } from "../config/settings/declaration.js";
import type { ClusterWorker } from "../ports/cluster.js";
import type { PoolSpec } from "../ports/pool-spec.js";

export const ENTRYPOINT_OPTIONS = {
  keepEntrypoint: {
    parse: parseBoolean,
    help: "`true` passes `command` to the image's ENTRYPOINT as arguments, instead of running it in its place",
  },
} as const satisfies SettingTable;

/** An option, a word such as `queue:work` or `mode=fast`, or a file for an interpreter or a program to read. */
const LOOKS_LIKE_ARGUMENT = /^-|[:=]|\.(py|[cm]?[jt]s|rb|php|pl|jar|dll|ya?ml|json|toml|ini|conf|properties)$/i;

/** How container engines and shells say that they cannot run a program. */
const CANNOT_RUN = /executable file .*not found|exec: .*(no such file|permission denied)|\b(status|code:?) 12[67]\b/i;

/** A container engine would hand `command` to the image's ENTRYPOINT. That suits only one that names no program. */
export function replacesEntrypoint({ image, command, clusterOptions }: PoolSpec): boolean {
  if (image === undefined || command?.[0] === undefined) return false;
  return !(clusterOptions?.keepEntrypoint ?? LOOKS_LIKE_ARGUMENT.test(command[0]));
}

/** A subcommand, such as `worker`, cannot be told from a program until the attempt to run it has failed. */
export function withEntrypointAdvice(worker: ClusterWorker, pools: readonly PoolSpec[]): ClusterWorker {
  if (worker.phase !== "failed" || !CANNOT_RUN.test(worker.detail ?? "")) return worker;
  const pool = pools.find(({ name }) => name === worker.pool);
  if (!pool || !replacesEntrypoint(pool)) return worker;
  const advice =
    `"${pool.command?.[0]}" was run in place of the image's ENTRYPOINT, ` +
    "so if it is an argument for that, set keepEntrypoint: true in worker.yml";
  return { ...worker, detail: `${worker.detail}; ${advice}` };
}
