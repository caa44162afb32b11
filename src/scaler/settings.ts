import type { Resources } from "../model/resources.js";
import type { Labels, Policy } from "../model/snapshot.js";

/** Which blocked jobs get room. `services` leaves out batch jobs of just our workers' priority. */
export const YIELD_RULES = ["services", "all", "none"] as const;

/** The settings that the scaler depends on. */
export interface ScalerSettings extends Policy {
  readonly intervalMs: number;
  /** A fraction of the work done; `Infinity` for unlimited. */
  readonly forceKillBudget: number;
  readonly growEarly: boolean;
  readonly observeWindowMs: number;
  /** The nodes that are said to be needed would take the ready tasks within this time. No plan depends on it. */
  readonly clearWithinMs: number;
  /** How long a pill waits before its worker is killed. */
  readonly maxDurationMs: number;
  /** A node is used if it has all of `labels` and, where `names` has any, its id or name is among them. */
  readonly nodes: { readonly names: readonly string[]; readonly labels: Labels };
  readonly headroom: Resources;
  readonly yieldTo: (typeof YIELD_RULES)[number];
}

/** The part of the settings that a snapshot holds. */
export function policyOf(settings: ScalerSettings): Policy {
  const { goal, supervisor, scaleAfterMs, forceKillAfterMs, teams, consolidate } = settings;
  const optional = { teams: teams?.length ? teams : undefined, consolidate: consolidate || undefined };
  return { goal, supervisor, scaleAfterMs, forceKillAfterMs, ...optional };
}

export const DEFAULT_SCALER_SETTINGS: ScalerSettings = {
  intervalMs: 5000,
  scaleAfterMs: 60_000,
  supervisor: "smart",
  goal: "finish-together",
  forceKillAfterMs: 120_000,
  forceKillBudget: 0.005,
  growEarly: true,
  observeWindowMs: 300_000,
  clearWithinMs: 300_000,
  maxDurationMs: 12 * 3_600_000,
  nodes: { names: [], labels: {} },
  headroom: { cpu: 0, memoryMb: 0, gpu: 0 },
  yieldTo: "services",
  consolidate: false,
  teams: [],
};
