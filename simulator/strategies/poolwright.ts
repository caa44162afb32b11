import type { ScalerParts } from "../../src/scaler/api.js";
import { createScaler } from "../../src/scaler/scaler.js";
import { simulatedParts } from "../ports/parts.js";
import type { Strategy } from "./strategy.js";

/** The shipped scaler. `adapt` may replace some of its parts, such as the planner or `onEvent`. */
export function scalerStrategy(name: string, adapt = (parts: ScalerParts): ScalerParts => parts): Strategy {
  return {
    name,
    start(world, setup) {
      const parts = adapt(simulatedParts(world, setup));
      const scaler = createScaler(parts);
      const { intervalMs, scaleAfterMs } = parts.settings;
      const periodMs = Math.max(1, Math.ceil(scaleAfterMs / intervalMs)) * intervalMs;
      const explain = (name: string): string | undefined => {
        const pool = scaler.status().pools.find((one) => one.name === name);
        return pool && `${pool.reason}. ${pool.remedy}`;
      };
      return { intervalMs, periodMs, step: () => scaler.iterate(), explain };
    },
  };
}

export const poolwright = scalerStrategy("poolwright");
