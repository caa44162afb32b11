import type { PoolSpec } from "../../ports/pool-spec.js";
import type { Activity, Cap, Failures, QueueFigures, QueueReading } from "../../ports/queues.js";
import type { QueueReport } from "../source.js";

type Optional = number | undefined;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
/** A sum of running totals must cover the same queues each time. */
const sumOfAll = (values: readonly Optional[]): Optional =>
  values.every((value) => value !== undefined) ? sum(values) : undefined;

function combine(values: readonly Optional[], how: (...given: number[]) => number): Optional {
  const given = values.filter((value) => value !== undefined);
  return given.length > 0 ? how(...given) : undefined;
}
const sumOfAny = (values: readonly Optional[]): Optional => combine(values, (...given) => sum(given));

/**
 * A pool's figures, from the reports on its queues. One queue that cannot be read makes the pool unknown, not smaller,
 * and the pool's queue is missing only when all of them are.
 */
export function mergeReports(pool: PoolSpec, reports: readonly QueueReport[], deadLetter?: QueueReport): QueueReading {
  const readings = reports.map(({ reading }) => reading);
  const unread = readings.find((reading) => reading.kind !== "known");
  if (unread) return readings.every(({ kind }) => kind === "missing") ? unread : { ...unread, kind: "unknown" };

  const queues = readings.filter((reading) => reading.kind === "known");
  let figures = queues.length === 1 && queues[0] ? queues[0] : sumFigures(queues, pool.concurrency);
  if (pool.concurrency > 1 && reports.some(({ showsOnlyWaiting }) => showsOnlyWaiting)) {
    figures = { ...figures, activity: undefined };
  }
  if (deadLetter) return withDeadLetters(figures, deadLetter.reading);
  return reports.some(({ whyFailuresAreUnknown }) => whyFailuresAreUnknown) ? withoutFailureCounts(figures) : figures;
}

function sumFigures(queues: readonly QueueFigures[], concurrency: number): QueueFigures {
  const each = <Key extends keyof QueueFigures>(key: Key) => queues.map((queue) => queue[key]);
  // The age of one queue's oldest task says nothing of another queue that has tasks and hides their age.
  const hidesAge = queues.some(({ ready, oldestReadyMs }) => ready > 0 && oldestReadyMs === undefined);
  return {
    kind: "known",
    ready: sum(each("ready")),
    inFlight: sumOfAll(each("inFlight").map((count) => count ?? undefined)) ?? null,
    withheld: sumOfAny(each("withheld")),
    needsOneWorker: each("needsOneWorker").some(Boolean),
    consumers: combine(each("consumers"), Math.max),
    published: sumOfAll(each("published")),
    completed: sumOfAll(each("completed")),
    activity: sumActivity(queues),
    listsAllWorkers: each("listsAllWorkers").every(Boolean),
    lagMs: combine(each("lagMs"), Math.max),
    dueInMs: combine(each("dueInMs"), Math.min),
    oldestReadyMs: hidesAge ? undefined : combine(each("oldestReadyMs"), Math.max),
    failures: sumFailures(each("failures").filter((failures) => failures !== undefined)),
    cap: sumCaps(queues, concurrency),
    warnings: [...new Set(queues.flatMap(({ warnings = [] }) => warnings))],
  };
}

/** A worker is idle only if no queue has a task in flight that it might hold unseen. */
function sumActivity(queues: readonly QueueFigures[]): Map<string, Activity> | undefined {
  if (queues.every(({ activity }) => !activity)) return undefined;
  const total = new Map<string, Activity>();
  for (const [id, { tasks, busyForMs, completed, failed }] of queues.flatMap(({ activity = [] }) => [...activity])) {
    const earlier = total.get(id);
    const longestMs = combine([earlier?.busyForMs, busyForMs], Math.max);
    total.set(id, {
      tasks: tasks + (earlier?.tasks ?? 0),
      busyForMs: longestMs,
      completed: sumOfAny([earlier?.completed, completed]),
      failed: sumOfAny([earlier?.failed, failed]),
    });
  }
  for (const { inFlight, activity } of queues) {
    if (inFlight !== null && sum([...(activity?.values() ?? [])].map(({ tasks }) => tasks)) >= inFlight) continue;
    for (const [id, { tasks }] of total) if (tasks === 0 && !activity?.has(id)) total.delete(id);
  }
  return total;
}

function sumFailures(failures: readonly Failures[]): Failures | undefined {
  if (failures.length === 0) return undefined;
  const limits = failures.map(({ maxAttempts }) => maxAttempts);
  return {
    held: sumOfAny(failures.map(({ held }) => held)),
    total: sumOfAny(failures.map(({ total }) => total)),
    lastCause: failures.find(({ lastCause }) => lastCause !== undefined)?.lastCause,
    maxAttempts: limits.every(Boolean) ? combine(limits, Math.max) : undefined,
    advice: failures.find(({ advice }) => advice !== undefined)?.advice,
    exact: failures.every(({ exact }) => exact) || undefined,
  };
}

/** Each cap holds back only its own queue's tasks. */
function sumCaps(queues: readonly QueueFigures[], concurrency: number): Cap | undefined {
  const tasksOf = ({ ready, inFlight, withheld = 0 }: QueueFigures): number =>
    ready + Math.max(0, (inFlight ?? 0) - withheld);
  const capped = queues.filter((queue) => queue.cap && tasksOf(queue) > 0);
  if (capped.length === 0) return undefined;
  const atOnce = (queue: QueueFigures): number => {
    const { tasks = Number.POSITIVE_INFINITY, workers = Number.POSITIVE_INFINITY } = queue.cap ?? {};
    return Math.min(tasksOf(queue), tasks, workers * concurrency);
  };
  const paced = capped.filter(({ cap }) => cap?.perSecond !== undefined);
  const binding = capped.filter((queue) => paced.includes(queue) || atOnce(queue) < tasksOf(queue));
  const causeOf = (some: readonly QueueFigures[]) => [...new Set(some.map(({ cap }) => cap?.cause))].join(", and ");
  // A cap that holds no task back must not keep the pool from having warm workers.
  if (binding.length === 0) return { cause: causeOf(capped) };
  return {
    tasks: sum(paced.map(atOnce)),
    perSecond: sumOfAny(paced.map(({ cap }) => cap?.perSecond)),
    besides: sum(queues.filter((queue) => !paced.includes(queue)).map(atOnce)),
    cause: causeOf(binding),
  };
}

/** A count that lacks a part would rise by all of that part when it returns, which reads as a burst of failures. */
function withoutFailureCounts(figures: QueueFigures): QueueFigures {
  const failures = figures.failures && { ...figures.failures, held: undefined, total: undefined };
  return { ...figures, failures, failuresAreUnknown: true };
}

/** A dead-letter queue only reports on the pool, so the pool goes on scaling while that cannot be read. */
function withDeadLetters(figures: QueueFigures, letters: QueueReading): QueueFigures {
  if (letters.kind !== "known") {
    const warning = `its deadLetterQueue cannot be read, so failures may not show: ${letters.cause}`;
    return { ...withoutFailureCounts(figures), warnings: [...(figures.warnings ?? []), warning] };
  }
  const held = letters.ready + (letters.inFlight ?? 0);
  return { ...figures, failures: { ...figures.failures, held, total: (figures.failures?.total ?? 0) + held } };
}
