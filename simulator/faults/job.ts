import type { Resources } from "../../src/model/resources.js";
import type { Node } from "../../src/model/snapshot.js";
import type { Phase } from "../../src/ports/cluster.js";
import type { FaultPool } from "./setup.js";
import type { Work } from "./tasks.js";

export interface WorldNode {
  spec: Node;
  /** Since when nobody can reach it. Its processes go on. */
  cutOffAtMs?: number | undefined;
  /** Every process on it crashes. */
  broken?: boolean;
  /** It seems to have room, and places nothing. */
  refuses?: boolean;
}

export type BadRelease = "fails" | "crashes";

export interface WorldPool {
  spec: FaultPool;
  /** Its new workers crash before they take a task. */
  crashing?: boolean;
  /** What its new workers do with every task that they take. */
  badRelease?: BadRelease | undefined;
  invalid?: boolean;
  folderGone?: boolean;
  queueGone?: boolean;
  /** Its source gives no figures. */
  unknown?: boolean;
}

/** A job, and the process that it runs. */
export class Job {
  phase: Phase = "waiting";
  /** When it entered its phase. */
  sinceMs = 0;
  detail: string | undefined;
  /** Its process exists. That of a lost job may, on a node that is cut off. */
  alive = false;
  /** It takes tasks from then on. */
  upAtMs = Number.POSITIVE_INFINITY;
  crashAtMs = Number.POSITIVE_INFINITY;
  work: Work[] = [];
  badRelease: BadRelease | undefined;
  tasksTaken = 0;

  index: number | undefined;
  preempted = false;
  /** Another owner's, which the cluster reports while it waits for room. It takes none of our tasks. */
  isService = false;
  /** The cluster's record of a signal, in wall time. */
  signalledAtMs: number | undefined;
  pilled = false;
  /** After a final pill: when the cluster ends it. Until then nothing else can. */
  deadlineMs: number | undefined;
  ignoresPills = false;
  /** The task service has been told that it has ended, and gives it no more tasks. */
  released = false;

  constructor(
    readonly id: string,
    readonly pool: WorldPool,
    readonly node: WorldNode,
    readonly shape: Resources,
    readonly revision: string,
    /** It bears our owner mark. */
    readonly ours: boolean,
  ) {}

  get holdsRoom(): boolean {
    return this.phase === "starting" || this.phase === "running" || this.phase === "stopping";
  }

  /** It runs, or is meant to. */
  get isLive(): boolean {
    return this.phase === "waiting" || this.phase === "starting" || this.phase === "running";
  }

  get isReachable(): boolean {
    return this.node.cutOffAtMs === undefined;
  }
}
