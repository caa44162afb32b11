import type { ScalerEvent, ScalerParts } from "./api.js";
import type { ScalerSettings } from "./settings.js";
import type { ScalerState } from "./state/scaler-state.js";
import type { StateStore } from "./state/state-store.js";
import type { Warnings } from "./state/warnings.js";
import type { Instant } from "./time.js";

type Untimed<E> = E extends unknown ? Omit<E, "atMs"> : never;

/** What every step of one iteration works with. The clock is read once, so all steps agree on the time. */
export interface Context extends Instant {
  readonly parts: ScalerParts;
  readonly settings: ScalerSettings;
  readonly state: ScalerState;
  readonly stateStore: StateStore;
  readonly warnings: Warnings;
  readonly emit: (event: Untimed<ScalerEvent>) => void;
}

/** The steady time at this moment, which is later than `nowMs` by however long the iteration has taken or was frozen. */
export function currentMs({ parts, state }: Context): number {
  return parts.clock.monotonicMs() + state.clockOffsetMs;
}
