import { InputError } from "../model/problems.js";
import type { Control } from "./api.js";
import type { Context } from "./context.js";
import type { TrackedPool } from "./state/tracked-pool.js";
import { endErrorMode } from "./steps/exclude.js";

/** Records what an operator asked for. The next iteration acts on it. */
export function applyControl(context: Context, control: Control): void {
  const { memory, wallMs } = context;
  if (control.pool === undefined) {
    memory.paused = control.type === "pause";
    if (control.type === "resume") for (const pool of memory.pools.values()) pool.control({ paused: undefined });
    return;
  }
  const pool = memory.pools.get(control.pool);
  if (!pool || !memory.isPresent(pool)) throw new InputError(`There is no pool ${JSON.stringify(control.pool)}`);
  switch (control.type) {
    case "pause":
      pool.control({ paused: true });
      break;
    case "resume":
      resume(context, pool);
      break;
    case "pin":
      if (control.untilMs <= wallMs) throw new InputError("The pin would end in the past");
      if (control.workers > pool.sizing.max) {
        throw new InputError(
          `Pool ${pool.name} has a max of ${pool.sizing.max}, so it cannot be pinned at ${control.workers}`,
        );
      }
      pool.control({ pin: { workers: control.workers, untilMs: control.untilMs } });
      break;
    case "unpin":
      pool.control({ pin: undefined });
      break;
    case "clear-error":
      endErrorMode(context, pool, "an operator cleared it");
      break;
    case "roll":
      pool.control({ rolls: (pool.controls.rolls ?? 0) + 1 });
      break;
  }
}

/** Resuming one pool while everything is paused leaves the others paused. */
function resume({ memory }: Context, pool: TrackedPool): void {
  if (memory.paused) for (const other of memory.pools.values()) other.control({ paused: true });
  memory.paused = false;
  pool.control({ paused: undefined });
}
