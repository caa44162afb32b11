import type { Snapshot } from "./snapshot.js";

export interface Start {
  readonly pool: string;
  readonly node: string;
  readonly reason: string;
  /** It takes another pool's last worker's room, and keeps it for at least one task. */
  readonly onTurn?: boolean | undefined;
}

export interface Stop {
  readonly worker: string;
  readonly how: "pill" | "kill";
  readonly reason: string;
  /** A force kill: it draws on the kill budget. */
  readonly forced?: boolean | undefined;
}

/** What keeps a pool from being larger. */
export type Limit =
  | "tasks"
  | "max"
  | "share"
  | "team-max"
  | "wait-target"
  | "no-node-fits"
  | "hysteresis"
  | "kill-budget"
  | "cap"
  | "saturation"
  | "draining-room"
  | "partial-plan"
  | "excluded"
  | "unknown-figures"
  | "paused"
  | "pinned";

export interface Outcome {
  readonly pool: string;
  /** Its worker count once the plan has been carried out. */
  readonly target: number;
  /** The workers that its tasks could use. */
  readonly need: number;
  readonly limit: Limit;
  readonly reason: string;
  /** What would change that. */
  readonly remedy: string;
  /** Those of `target` whose room is still draining, and how long they are expected to wait for it. */
  readonly draining?: { readonly workers: number; readonly meanWaitMs: number } | undefined;
}

/** What a plan does for a blocked job. */
export interface RoomForJob {
  readonly job: string;
  /** The instances for which room is kept, and those of them whose room is free already. */
  readonly instances: number;
  readonly free: number;
}

export interface Plan {
  /** One for each pool, in the snapshot's order. */
  readonly outcomes: readonly Outcome[];
  /** One entry a worker. It may count on room that stops, or workers already draining, will free on its node. */
  readonly start: readonly Start[];
  readonly stop: readonly Stop[];
  /** The planner reached its limit of work. The plan is safe to carry out, and the next one goes on from it. */
  readonly partial?: boolean | undefined;
  /** One for each of the snapshot's blocked jobs. */
  readonly blocked?: readonly RoomForJob[] | undefined;
}

export type Planner = (snapshot: Snapshot) => Plan;
