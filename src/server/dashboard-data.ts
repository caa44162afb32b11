import type { Action } from "../journal/decisions.js";
import type { Entry } from "../journal/log.js";
import type { Resources } from "../model/resources.js";
import type { Status } from "../scaler/api.js";
import type { Monitor, ScalerView } from "./monitor.js";
import { clusterUsage, hasShape, type NodeUsage } from "./node-usage.js";

const RECENT_ACTIONS = 100;

export interface Overview {
  /** By the daemon's clock, which the page's may not match. */
  readonly nowMs: number;
  readonly intervalMs: number;
  readonly status: Status;
  readonly shapes: readonly { readonly pool: string; readonly shape: Resources }[];
  readonly nodes: readonly NodeUsage[];
  /** Newest first. */
  readonly actions: readonly Entry<Action>[];
}

/** With `pool`, the actions are that pool's alone. */
export function overview(monitor: Monitor, scaler: ScalerView, pool?: string): Overview {
  const snapshot = scaler.snapshot();
  const { intervalMs } = monitor.settings();
  return {
    nowMs: Date.now(),
    intervalMs,
    status: scaler.status(),
    shapes: snapshot?.pools.filter(hasShape).map(({ name, shape }) => ({ pool: name, shape })) ?? [],
    nodes: snapshot ? clusterUsage(snapshot) : [],
    actions: pool === undefined ? monitor.journal.actions.latest(RECENT_ACTIONS) : monitor.poolActions.latest(pool),
  };
}
