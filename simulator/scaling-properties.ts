import { teamSettings } from "../src/config/settings/teams.js";
import { exactDuration } from "../src/model/units.js";
import type { ScalerSettings } from "../src/scaler/settings.js";

/** The settings that shape a run, as a `.properties` file or a scenario spells them. */
export function scalingProperties(settings: ScalerSettings): Record<string, string> {
  const { forceKillAfterMs, forceKillBudget } = settings;
  return {
    "scaling.interval": exactDuration(settings.intervalMs),
    "scaling.scale-after": exactDuration(settings.scaleAfterMs),
    "scaling.supervisor": settings.supervisor,
    "scaling.goal": settings.goal,
    "scaling.force-kill-after": Number.isFinite(forceKillAfterMs) ? exactDuration(forceKillAfterMs) : "never",
    "scaling.force-kill-budget": Number.isFinite(forceKillBudget)
      ? `${Number((forceKillBudget * 100).toFixed(6))}%`
      : "unlimited",
    "scaling.grow-early": String(settings.growEarly),
    "scaling.observe-window": exactDuration(settings.observeWindowMs),
    "tasks.max-duration": exactDuration(settings.maxDurationMs),
    // A recording of an earlier release has none of these, and few installations set them.
    ...(settings.consolidate && { "scaling.consolidate": "true" }),
    ...(settings.yieldTo && settings.yieldTo !== "services" && { "cluster.yield-to": settings.yieldTo }),
    ...teamSettings(settings.teams),
  };
}
