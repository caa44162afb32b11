import type { Resources } from "../../src/model/resources.js";
import type { Ending } from "../../src/ports/queues.js";
import type { ScenarioNode, ScenarioPool } from "../scenario/scenario.js";
import type { SimulatedTime, Timer } from "./agenda.js";
import type { SharedDatabase } from "./database.js";
import type { QueueCap } from "./queue-cap.js";

// Only `World` changes these. Strategies and watchers read them.

export interface WorldNode {
  readonly id: string;
  spec: ScenarioNode;
  free: Resources;
  readonly workers: Set<WorldWorker>;
}

export interface WorldQueue {
  readonly backlog: TaskQueue;
  readonly cap: QueueCap | undefined;
  /** Those whose workers take its tasks. */
  readonly pools: WorldPool[];
  inFlight: number;
  published: number;
  completed: number;
}

export interface WorldPool {
  readonly spec: ScenarioPool;
  /** Its place among the scenario's pools. */
  readonly index: number;
  /** The queue that its load arrives in. */
  readonly queue: WorldQueue;
  /** The queues that its workers serve, in order of priority. */
  readonly served: readonly WorldQueue[];
  readonly database: SharedDatabase | undefined;
  /** In order of placement. */
  readonly workers: Set<WorldWorker>;
  /** The workers that would take a task, longest waiting first, as a broker serves its consumers. */
  readonly consumers: Set<WorldWorker>;
}

export interface WorldWorker {
  readonly id: string;
  readonly pool: WorldPool;
  readonly node: WorldNode;
  readonly shape: Resources;
  readonly placedAtMs: number;
  /** Its start-up is over. */
  up: boolean;
  pilled: boolean;
  ending: Ending | undefined;
  /** Oldest first. */
  readonly attempts: Attempt[];
}

export interface Attempt {
  readonly task: number;
  readonly queue: WorldQueue;
  readonly worker: WorldWorker;
  readonly startedAtMs: number;
  finish: Timer | undefined;
}

/** Decides which of a queue's tasks a worker runs next. */
export interface TaskQueue {
  /** Ready tasks. */
  readonly size: number;
  /** The ready task that has waited longest. */
  readonly oldest?: number | undefined;
  add(task: number): void;
  putBack(task: number): void;
  take(worker: WorldWorker): number | undefined;
  /** Follows each `take` that gave a task. The attempt lasts this many times as long as the task says. */
  begin?(attempt: Attempt): number;
  finish?(attempt: Attempt): void;
}

/** What a `TaskQueue` with rules of its own, such as the batch master's, may do in the world. */
export interface QueueHost extends SimulatedTime {
  readonly pools: ReadonlyMap<string, WorldPool>;
  watch(watcher: Watcher): void;
  abort(attempt: Attempt): void;
  dispatch(queue: WorldQueue): void;
}

/** Is told of each change as it happens. It must not change the world from inside a call: set a timer for that. */
export interface Watcher {
  workerPlaced?(worker: WorldWorker): void;
  workerUp?(worker: WorldWorker): void;
  workerPilled?(worker: WorldWorker): void;
  workerExited?(worker: WorldWorker): void;
  taskArrived?(queue: WorldQueue): void;
  taskStarted?(attempt: Attempt): void;
  taskFinished?(attempt: Attempt): void;
  taskInterrupted?(attempt: Attempt): void;
  nodesChanged?(): void;
}
