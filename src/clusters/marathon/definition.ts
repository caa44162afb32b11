import { createHash } from "node:crypto";
import type { Launch } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { replacesEntrypoint } from "../entrypoint.js";

export const LABELS = {
  owner: "POOLWRIGHT_OWNER",
  pool: "POOLWRIGHT_POOL",
  node: "POOLWRIGHT_NODE",
  revision: "POOLWRIGHT_REVISION",
  index: "POOLWRIGHT_INDEX",
  format: "POOLWRIGHT_FORMAT",
} as const;
/** Of the labels on our apps. */
export const FORMAT = 1;

/** Deleting an app is our kill, and nothing shortens the grace afterwards, so it is brief. */
export const KILL_GRACE_SECONDS = 5;
/** Marathon restarts whatever ends. This holds the restart off until the scaler has deleted the app. */
const BACKOFF_SECONDS = 3600;

/** `cluster.owner` in a form that suits both an app id and a label selector. Distinct owners stay distinct. */
export function ownerMark(owner: string): string {
  const slug = (owner.toLowerCase().match(/[a-z0-9]+/g) ?? ["owner"]).join("-");
  return slug === owner ? slug : `${slug}.${createHash("sha256").update(owner).digest("hex").slice(0, 8)}`;
}

/** Why Marathon cannot run a pool at all. */
export function unsupported({ template, driver, image, shape }: PoolSpec): string | undefined {
  if (template) return "an app of Marathon cannot be a template; give it a command, cpu and memory";
  if (driver !== undefined && driver !== "docker" && driver !== "mesos") {
    return `Marathon has no driver ${driver}; use docker or mesos, or leave it out`;
  }
  if (driver === "docker" && !image) return "the docker driver needs an image";
  if (driver === "docker" && shape?.gpu) return "only the mesos driver can give a worker a gpu";
  if (!Number.isInteger(shape?.gpu ?? 0)) return "Mesos hands out whole gpus only";
  return undefined;
}

const shellQuoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** By `args` where it can be, because the shell of `cmd` is one more thing that must exist and pass signals on. */
function programOf(pool: PoolSpec, containerizer: string): object {
  const { image, command = [] } = pool;
  if (!image) return { args: command };
  const container = (docker = {}) => ({ type: containerizer.toUpperCase(), docker: { image, ...docker } });
  if (!replacesEntrypoint(pool)) return { args: pool.command, container: container() };
  // In a container Marathon names no executable for `args`, and only Docker has another way to name one.
  if (containerizer === "mesos") return { cmd: `exec ${command.map(shellQuoted).join(" ")}`, container: container() };
  return { args: command.slice(1), container: container({ parameters: [{ key: "entrypoint", value: command[0] }] }) };
}

/** The app that runs one worker on one agent. */
export function appDefinition(
  { pool, node, shape, revision, index, env }: Launch,
  appId: string,
  mark: string,
): object {
  return {
    id: appId,
    instances: 1,
    ...programOf(pool, pool.driver ?? (shape.gpu > 0 ? "mesos" : "docker")),
    cpus: shape.cpu,
    mem: shape.memoryMb,
    ...(shape.gpu > 0 && { gpus: shape.gpu }),
    ...(/^https?:\/\//i.test(pool.artifact ?? "") && { fetch: [{ uri: pool.artifact }] }),
    env: { ...env, POOLWRIGHT_PILL: "fetch" },
    labels: {
      [LABELS.owner]: mark,
      [LABELS.pool]: pool.name,
      [LABELS.node]: node,
      [LABELS.revision]: revision,
      ...(index !== undefined && { [LABELS.index]: `${index}` }),
      [LABELS.format]: `${FORMAT}`,
    },
    constraints: [["hostname", "CLUSTER", node]],
    acceptedResourceRoles: ["*"],
    portDefinitions: [],
    taskKillGracePeriodSeconds: KILL_GRACE_SECONDS,
    backoffSeconds: BACKOFF_SECONDS,
    maxLaunchDelaySeconds: BACKOFF_SECONDS,
    // Otherwise a second process could be launched under the id of a worker whose agent is only cut off.
    unreachableStrategy: "disabled",
  };
}
