import { TOLERANCE } from "../../model/resources.js";
import type { Launch } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { replacesEntrypoint } from "../entrypoint.js";
import type { JobRef } from "./api/api.js";
import { NS_PER_MS } from "./api/job.js";
import type { Owner } from "./owner.js";
import type { Blueprint } from "./templates/template.js";

/** How long a node may be silent before Nomad gives its workers up. Until then they can finish their tasks. */
const LOST_AFTER_MS = 10 * 60_000;
const DRIVERS_WITH_ENTRYPOINT = ["docker", "podman", "containerd-driver"];
const NO_RESTART = { Attempts: 0, Mode: "fail" };

/** Nomad has no escape for `${…}` in `env`, but replaces in one pass. So a dollar sign is fetched from the meta. */
const DOLLAR = "poolwright_dollar";
const literalEnv = (value: string): string => value.replaceAll("${", () => `\${NOMAD_META_${DOLLAR}}{`);

/** A driver's config is an HCL template, in which `${"$"}` is a dollar sign. */
const literalConfig = (text: string): string =>
  text.replace(/[$%]+\{?/g, (signs) =>
    signs.endsWith("{") ? signs.replace(/[$%]/g, (sign) => `\${"${sign}"}`) : signs,
  );

export function driverOf({ driver, image }: PoolSpec): string {
  return driver ?? (image ? "docker" : "raw_exec");
}

/** For a pool with a `command`. */
export function commandBlueprint({ pool, shape }: Launch, namespace: string, mhzPerCpu: number): Blueprint {
  const [command, ...args] = (pool.command ?? []).map(literalConfig);
  const isEntrypoint = replacesEntrypoint(pool) && DRIVERS_WITH_ENTRYPOINT.includes(driverOf(pool));
  const program = isEntrypoint ? { entrypoint: [command] } : { command };
  return {
    job: { Namespace: namespace, Datacenters: ["*"], NodePool: "all" },
    group: { Name: "worker" },
    task: {
      Name: "worker",
      Driver: driverOf(pool),
      Config: { ...(pool.image && { image: literalConfig(pool.image) }), ...(command && { ...program, args }) },
      // Rounded down, so that what fits for the planner fits for Nomad.
      Resources: {
        CPU: Math.max(1, Math.floor(shape.cpu * mhzPerCpu + TOLERANCE)),
        MemoryMB: Math.floor(shape.memoryMb),
        Devices: shape.gpu > 0 ? [{ Name: "gpu", Count: shape.gpu }] : null,
      },
    },
    sidecars: [],
  };
}

/** A batch job of one allocation, pinned to its node, that Nomad never restarts, moves or replaces. */
export function workerJob(blueprint: Blueprint, launch: Launch, owner: Owner, maxDurationMs: number) {
  const { job, group, task, sidecars } = blueprint;
  const id = owner.prefix + launch.id;
  const env = Object.entries(launch.env).map(([name, value]) => [name, literalEnv(value)]);
  const worker = {
    ...task,
    Env: { ...task.Env, ...Object.fromEntries(env) },
    // Its exit ends the other tasks.
    Leader: true,
    RestartPolicy: NO_RESTART,
    // When Nomad stops it, as at the end of a drain, that is a pill for as long as the client allows.
    KillSignal: launch.pool.pillSignal,
    KillTimeout: Math.round(Math.min(maxDurationMs * NS_PER_MS, Number.MAX_SAFE_INTEGER)),
  };
  return {
    ...job,
    ID: id,
    Name: id,
    Namespace: job.Namespace ?? "default",
    Type: "batch",
    Priority: launch.pool.priority ?? job.Priority,
    Meta: { ...job.Meta, ...owner.metaOf(launch, task.Name), [DOLLAR]: "$" },
    Constraints: [...(job.Constraints ?? []), { LTarget: `\${node.unique.id}`, Operand: "=", RTarget: launch.node }],
    TaskGroups: [
      {
        ...group,
        Count: 1,
        RestartPolicy: NO_RESTART,
        ReschedulePolicy: { Attempts: 0, Unlimited: false },
        Disconnect: { LostAfter: LOST_AFTER_MS * NS_PER_MS, Replace: false },
        Tasks: [worker, ...sidecars.map((sidecar) => ({ ...sidecar, Leader: false }))],
      },
    ],
  } satisfies JobRef & Record<string, unknown>;
}
