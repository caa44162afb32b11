import { joinTaskGroups, type TaskGroup, taskGroupsOf } from "./durations.js";
import type { Flow, Point } from "./flow.js";

const MAX_ROWS = 10_000;
/** Arrivals this many times those around them came at once. */
const BATCH_CONTRAST = 4;
/** At the finest, task times within 15% count as equal, and an arrival may move by a second. */
const FINEST = { tolerance: 0.15, slackMs: 1000 };

/** A batch, where `fromMs` is `untilMs`. */
interface Span {
  readonly fromMs: number;
  readonly untilMs: number;
  readonly tasks: number;
}

export interface LoadRow extends Span {
  readonly pool: string;
  readonly durationMs: number;
}

/** Rows in time order. A long history is smoothed just enough to fit; no pool loses a task or any of its work. */
export function loadRows(flows: ReadonlyMap<string, Flow>): LoadRow[] {
  const pools = Array.from(flows, ([pool, flow]) => ({
    pool,
    spans: spansOf(flow.points),
    groups: taskGroupsOf(flow),
  }));
  for (let coarseness = 1; ; coarseness *= 2) {
    const rows = pools.flatMap(({ pool, spans, groups }) =>
      rowsOf(
        pool,
        joinSpans(spans, FINEST.slackMs * coarseness),
        joinTaskGroups(groups, FINEST.tolerance * Math.sqrt(coarseness)),
      ),
    );
    if (rows.length <= Math.max(MAX_ROWS, pools.length)) return rows.sort((a, b) => a.fromMs - b.fromMs);
  }
}

function spansOf(points: readonly Point[]): Span[] {
  const arrivals = points.map(({ arrived }, index) => arrived - (points[index - 1]?.arrived ?? 0));
  return points.flatMap(({ atMs }, index) => {
    const tasks = arrivals[index] ?? 0;
    if (tasks === 0) return [];
    const around = (arrivals[index - 1] ?? 0) + (arrivals[index + 1] ?? 0);
    const fromMs = points[index - 1]?.atMs ?? atMs;
    const atOnceMs = (fromMs + atMs) / 2;
    return tasks > BATCH_CONTRAST * (around + 1)
      ? { fromMs: atOnceMs, untilMs: atOnceMs, tasks }
      : { fromMs, untilMs: atMs, tasks };
  });
}

/** Joins spans into steady streams, as long as no arrival moves by more than `slackMs`. */
function joinSpans(spans: readonly Span[], slackMs: number): Span[] {
  const joined: Span[] = [];
  // The times between arrivals that suit every span in the last stream.
  let leastMs = 0;
  let mostMs = Number.POSITIVE_INFINITY;
  for (const next of spans) {
    const last = joined.at(-1);
    if (last) {
      leastMs = Math.max(leastMs, (next.fromMs - last.fromMs - slackMs) / last.tasks);
      mostMs = Math.min(mostMs, (last.untilMs - last.fromMs + slackMs) / last.tasks);
      const both = { fromMs: last.fromMs, untilMs: next.untilMs, tasks: last.tasks + next.tasks };
      const paceMs = (both.untilMs - both.fromMs) / both.tasks;
      if (paceMs >= leastMs && paceMs <= mostMs) {
        joined[joined.length - 1] = both;
        continue;
      }
    }
    joined.push(next);
    [leastMs, mostMs] = [0, Number.POSITIVE_INFINITY];
  }
  return joined;
}

/** Cuts the spans where the task time changes. Both lists hold the same tasks in the same order. */
function rowsOf(pool: string, spans: readonly Span[], groups: readonly TaskGroup[]): LoadRow[] {
  const rows: LoadRow[] = [];
  const coming = groups.values();
  let left = 0;
  let durationMs = 0;
  for (const { fromMs, untilMs, tasks: all } of spans) {
    const timeOf = (task: number): number => fromMs + ((untilMs - fromMs) * task) / all;
    for (let done = 0; done < all; ) {
      if (left === 0) {
        const group = coming.next().value as TaskGroup;
        left = group.tasks;
        durationMs = group.workMs / group.tasks;
      }
      const tasks = Math.min(left, all - done);
      rows.push({ pool, fromMs: timeOf(done), untilMs: timeOf(done + tasks), tasks, durationMs });
      done += tasks;
      left -= tasks;
    }
  }
  return rows;
}
