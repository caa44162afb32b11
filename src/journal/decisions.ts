import type { Plan } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { ScalerEvent } from "../scaler/api.js";
import type { Log } from "./log.js";

const MAX_REASON_LENGTH = 1000;

export interface Decision {
  readonly snapshot: Snapshot;
  readonly plan: Plan;
}

export type ActionKind =
  | "started"
  | "pilled"
  | "killed"
  | "failed"
  | "lost"
  | "preempted"
  | "would-start"
  | "would-pill"
  | "would-kill"
  | "error-mode-began"
  | "error-mode-ended";

/** What one iteration did to one pool, or saw happen to it. */
export interface Action {
  readonly kind: ActionKind;
  readonly pool: string;
  readonly workers: number;
  /** That of the first worker. */
  readonly reason: string;
  /** The decision that it came from, if a plan asked for it. */
  readonly decision?: number | undefined;
}

/** Keeps every plan with its snapshot, and a short account of each iteration's actions. */
export class DecisionWriter {
  readonly #decisions: Log<Decision>;
  readonly #actions: Log<Action>;
  readonly #pending = new Map<string, Action>();
  /** By pool, the last decision that asked for a worker: a start may wait some iterations for its room. */
  #askedIn = new Map<string, number | undefined>();
  #current: (Decision & { readonly id: number }) | undefined;

  constructor(decisions: Log<Decision>, actions: Log<Action>) {
    this.#decisions = decisions;
    this.#actions = actions;
  }

  observe(event: ScalerEvent): void {
    if (event.type === "planned") {
      const { snapshot, plan } = event;
      const id = this.#decisions.append(event.atMs, { snapshot, plan });
      this.#current = { snapshot, plan, id };
      this.#askedIn = new Map(snapshot.pools.map(({ name }) => [name, this.#askedIn.get(name)]));
      for (const { pool } of plan.start) this.#askedIn.set(pool, id);
    } else if (event.type === "iterated") {
      const actions = [...this.#pending.values()];
      this.#pending.clear();
      this.#current = undefined;
      for (const action of actions) this.#actions.append(event.atMs, action);
    } else {
      for (const action of this.#actionsOf(event)) this.#add(action);
    }
  }

  #actionsOf(event: ScalerEvent): Action[] {
    const { plan, snapshot, id } = this.#current ?? {};
    const one = (kind: ActionKind, pool: string, reason: string, decision?: number): Action => ({
      kind,
      pool,
      workers: 1,
      reason: reason.slice(0, MAX_REASON_LENGTH),
      decision,
    });
    switch (event.type) {
      case "worker-started":
        return [one("started", event.pool, event.reason, this.#askedIn.get(event.pool))];
      case "worker-pilled":
      case "worker-killed": {
        const planned = plan?.stop.some(({ worker }) => worker === event.worker);
        return [
          one(event.type === "worker-pilled" ? "pilled" : "killed", event.pool, event.reason, planned ? id : undefined),
        ];
      }
      case "worker-ended":
        if (event.ending === "exited" || event.ending === "killed") return [];
        return [one(event.ending, event.pool, event.detail ?? `on ${event.nodeName}`)];
      case "error-mode-began":
      case "error-mode-ended":
        return [one(event.type, event.pool, event.cause)];
      case "would-act": {
        const poolOf = new Map(snapshot?.workers.map((worker) => [worker.id, worker.pool]));
        return [
          ...event.plan.stop.map((stop) => one(`would-${stop.how}`, poolOf.get(stop.worker) ?? "", stop.reason, id)),
          ...event.plan.start.map((start) => one("would-start", start.pool, start.reason, id)),
        ];
      }
      default:
        return [];
    }
  }

  #add(action: Action): void {
    const key = `${action.kind} ${action.pool}`;
    const first = this.#pending.get(key);
    this.#pending.set(key, first ? { ...first, workers: first.workers + 1 } : action);
  }
}
