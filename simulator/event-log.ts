import type { Attempt, Watcher } from "./world/state.js";
import type { World } from "./world/world.js";

/** One line of `simulate --events`. `t` is in seconds. */
export type LoggedEvent = { readonly t: number; readonly worker: string } & (
  | { readonly type: "worker-placed"; readonly pool: string; readonly node: string }
  | { readonly type: "worker-pilled" | "worker-exited" }
  | { readonly type: "task-started" | "task-finished" | "task-interrupted"; readonly task: number }
);

export function logEvents(world: World, log: (event: LoggedEvent) => void): void {
  const t = (): number => world.nowMs / 1000;
  const ofTask =
    (type: "task-started" | "task-finished" | "task-interrupted") =>
    ({ task, worker }: Attempt) =>
      log({ t: t(), type, task, worker: worker.id });
  const watcher: Watcher = {
    workerPlaced: ({ id, pool, node }) =>
      log({ t: t(), type: "worker-placed", worker: id, pool: pool.spec.name, node: node.id }),
    workerPilled: ({ id }) => log({ t: t(), type: "worker-pilled", worker: id }),
    workerExited: ({ id }) => log({ t: t(), type: "worker-exited", worker: id }),
    taskStarted: ofTask("task-started"),
    taskFinished: ofTask("task-finished"),
    taskInterrupted: ofTask("task-interrupted"),
  };
  world.watch(watcher);
}
