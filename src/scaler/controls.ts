import { InputError } from "../model/problems.js";
import type { Control } from "./api.js";
import type { Context } from "./context.js";
import type { PoolControls, StoredState } from "./state/stored-state.js";
import type { TrackedPool } from "./state/tracked-pool.js";
import { endErrorMode } from "./steps/failures/error-mode.js";

/** What a control changes. It is stored first and applied afterwards, so one that cannot be stored has no effect. */
export interface ControlChange {
  /** Of all pools together. */
  readonly paused: boolean;
  /** By pool name. */
  readonly pools: ReadonlyMap<string, PoolControls>;
  readonly clearsErrorOf?: string | undefined;
}

/** Throws an `InputError` for a control that makes no sense. */
export function changeFor({ state, wallMs }: Context, control: Control): ControlChange {
  const ofAll = (controls: PoolControls) => new Map([...state.pools.keys()].map((name) => [name, controls]));
  if (control.pool === undefined) {
    const paused = control.type === "pause";
    return { paused, pools: ofAll(paused ? {} : { paused: undefined }) };
  }
  const pool = state.pools.get(control.pool);
  if (!pool || !state.isPresent(pool)) throw new InputError(`There is no pool ${JSON.stringify(control.pool)}`);
  const ofPool = (controls: PoolControls) => ({ paused: state.paused, pools: new Map([[pool.name, controls]]) });
  switch (control.type) {
    case "pause":
      return ofPool({ paused: true });
    case "resume":
      // Resuming one pool while everything is paused leaves the others paused.
      return {
        paused: false,
        pools: ofAll(state.paused ? { paused: true } : {}).set(pool.name, { paused: undefined }),
      };
    case "pin":
      checkPin(pool, control, wallMs);
      return ofPool({ pin: { workers: control.workers, untilMs: control.untilMs } });
    case "unpin":
      return ofPool({ pin: undefined });
    case "clear-error":
      return { ...ofPool({}), clearsErrorOf: pool.name };
    case "roll":
      return ofPool({ rolls: (pool.controls.rolls ?? 0) + 1 });
  }
}

function checkPin({ name, sizing }: TrackedPool, pin: { workers: number; untilMs: number }, wallMs: number): void {
  if (pin.untilMs <= wallMs) throw new InputError("The pin would end in the past");
  if (pin.workers > sizing.max) {
    throw new InputError(`Pool ${name} has a max of ${sizing.max}, so it cannot be pinned at ${pin.workers}`);
  }
}

export function storedWith(stored: StoredState, change: ControlChange): StoredState {
  const pools = stored.pools.map((pool) => ({
    ...pool,
    controls: { ...pool.controls, ...change.pools.get(pool.name) },
    ...(pool.name === change.clearsErrorOf && {
      errorMode: undefined,
      rollout: pool.rollout && { ...pool.rollout, rejected: undefined },
    }),
  }));
  return { ...stored, paused: change.paused, pools };
}

/** The next iteration is a full one, and acts on it. */
export function applyChange(context: Context, change: ControlChange): void {
  const { state } = context;
  state.paused = change.paused;
  for (const pool of state.pools.values()) {
    pool.control(change.pools.get(pool.name) ?? {});
    if (pool.name !== change.clearsErrorOf) continue;
    endErrorMode(context, pool, "an operator cleared it");
    if (pool.rollout.rejected) pool.rollout.beginTrial(pool.revision);
  }
  state.gate.open();
  state.plan = undefined;
}
