import { InputError } from "../model/problems.js";
import type { Control } from "./api.js";
import type { Context } from "./context.js";
import type { TrackedPool } from "./state/tracked-pool.js";
import { endErrorMode } from "./steps/exclude.js";

/** Records what an operator asked for. The next iteration acts on it. */
export function applyControl(context: Context, control: Control): void {
  const { state, wallMs } = context;
  if (control.pool === undefined) {
    state.paused = control.type === "pause";
    if (control.type === "resume") for (const pool of state.pools.values()) pool.control({ paused: undefined });
    return;
  }
  const pool = state.pools.get(control.pool);
  if (!pool || !state.isPresent(pool)) throw new InputError(`There is no pool ${JSON.stringify(control.pool)}`);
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
function resume({ state }: Context, pool: TrackedPool): void {
  if (state.paused) for (const other of state.pools.values()) other.control({ paused: true });
  state.paused = false;
  pool.control({ paused: undefined });
}
