import type { Flow, Point } from "./flow.js";

/** A group must have been seen running in this many samples: short tasks come and go between two. */
const MIN_TIMES_SEEN = 8;

/** Tasks that follow each other in a pool's order of arrival. */
export interface TaskGroup {
  readonly tasks: number;
  readonly workMs: number;
}

/**
 * Shares a pool's busy time among its tasks. Queues serve in order, so at each point the tasks that run are
 * the next ones after those that have finished, and each of them is charged the time that the point stands for.
 */
export function taskGroupsOf({ points, taskTimeMs, hidden }: Flow): TaskGroup[] {
  const total = points.at(-1)?.arrived ?? 0;
  const typical = (tasks: number): TaskGroup => ({ tasks, workMs: tasks * taskTimeMs });
  if (hidden || points.every(({ running }) => running === 0)) return [typical(total)];

  const workBeforeMs = workCurve(points, total);
  const groups: TaskGroup[] = [];
  let first = 0;
  let firstWorkMs = 0;
  let end = 0;
  let timesSeen = 0;
  const close = (group?: TaskGroup): void => {
    const workMs = workBeforeMs(end) - firstWorkMs;
    if (end > first) groups.push(group ?? (workMs > 0 ? { tasks: end - first, workMs } : typical(end - first)));
    first = end;
    firstWorkMs += workMs;
    timesSeen = 0;
  };
  for (const { finished, running, seenMs } of points) {
    if (seenMs === 0) close();
    const progressed = finished > end;
    end = Math.min(finished, total);
    if (seenMs === 0) close(typical(end - first));
    else if (progressed && timesSeen >= MIN_TIMES_SEEN) close();
    timesSeen += running;
  }
  close();
  return total > end ? [...groups, typical(total - end)] : groups;
}

/** Joins neighbours whose mean task times differ by no more than `tolerance`, a fraction. */
export function joinTaskGroups(groups: readonly TaskGroup[], tolerance: number): TaskGroup[] {
  const meanMs = ({ tasks, workMs }: TaskGroup): number => workMs / tasks;
  const joined: TaskGroup[] = [];
  for (const next of groups) {
    const last = joined.at(-1);
    if (last && Math.abs(meanMs(next) - meanMs(last)) <= tolerance * Math.max(meanMs(next), meanMs(last))) {
      joined[joined.length - 1] = { tasks: last.tasks + next.tasks, workMs: last.workMs + next.workMs };
    } else joined.push(next);
  }
  return joined;
}

/** Gives the work of the first `tasks` tasks. It sweeps, so `tasks` must never fall from one call to the next. */
function workCurve(points: readonly Point[], total: number): (tasks: number) => number {
  const edges = points
    .flatMap(({ finished, running, seenMs }, index) => {
      const chargeMs = (seenMs + (points[index + 1]?.seenMs ?? 0)) / 2;
      // A counter may be newer than the count beside it.
      const first = Math.max(0, Math.min(finished, total - running));
      const pair = [
        { task: first, chargeMs },
        { task: first + running, chargeMs: -chargeMs },
      ];
      return running > 0 ? pair : [];
    })
    .sort((a, b) => b.task - a.task);
  let position = 0;
  let perTaskMs = 0;
  let workMs = 0;
  return (tasks) => {
    for (let edge = edges.at(-1); edge && edge.task <= tasks; edge = edges.at(-1)) {
      workMs += (edge.task - position) * perTaskMs;
      position = edge.task;
      perTaskMs += edge.chargeMs;
      edges.pop();
    }
    return workMs + (tasks - position) * perTaskMs;
  };
}
