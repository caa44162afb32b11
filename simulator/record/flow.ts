/** Counts that fall for this long, and by a task a worker, are a backlog being cleared and not a stream's noise. */
const MIN_DRAIN_STEPS = 6;
/** Drains tell the task time only if at least this share of the pool's work was done in them. */
const MIN_DRAIN_SHARE = 0.2;

/** One sample of a pool whose queue was known. */
export interface Reading {
  readonly atMs: number;
  readonly ready: number;
  readonly inFlight: number | null;
  readonly published?: number | undefined;
  readonly completed?: number | undefined;
  readonly lagMs?: number | undefined;
  /** Tasks that its workers could run at once. */
  readonly slots: number;
}

/** A reading as running totals, which count from the tasks that the first reading found. */
export interface Point {
  readonly atMs: number;
  readonly arrived: number;
  readonly finished: number;
  readonly running: number;
  /** The time since the point before; 0 across a gap, of which nothing but the counters is known. */
  readonly seenMs: number;
}

export interface Flow {
  readonly points: readonly Point[];
  /** For tasks whose own time was not seen. */
  readonly taskTimeMs: number;
  /** `timed`: tasks were seen running. `drains` and `guess`: where `taskTimeMs` came from, for want of more. */
  readonly evidence: "timed" | "drains" | "guess";
  /** The queue hides its running tasks. */
  readonly hidden: boolean;
}

/** What happened between two readings. A count is unset where no counter tells it, or the counter was reset. */
interface Step {
  readonly atMs: number;
  readonly seenMs: number;
  readonly running: number;
  readonly busyMs: number;
  readonly growth: number;
  readonly arrived: number | undefined;
  readonly finished: number | undefined;
}

/** Fills in what the queue does not count, from the rule that tasks held = tasks arrived - tasks finished. */
export function flowOf(readings: readonly Reading[], guessedTaskTimeMs: number, gapMs: number): Flow {
  const steps = stepsOf(withNewCountersAtZero(readings), gapMs);
  const hidden = readings.some(({ inFlight }) => inFlight === null);
  const counted = steps.filter((step) => step.finished !== undefined && step.seenMs > 0);
  const timedMs = meanTaskTimeMs(hidden ? counted.filter(({ running }) => running > 0) : counted);
  const drains = new Set(timedMs === undefined ? drainsIn(steps) : []);
  const drainedMs = meanTaskTimeMs([...drains]);
  const taskTimeMs = timedMs ?? drainedMs ?? guessedTaskTimeMs;

  let arrived = 0;
  let held = 0;
  let finished = 0;
  /** Arrivals that an estimate of completions made too many, to be taken off the next ones. */
  let excess = 0;
  const points = steps.map((step) => {
    const { atMs, seenMs, running, busyMs, growth } = step;
    const completions = step.finished ?? (drains.has(step) ? -growth : busyMs / taskTimeMs);
    const arrivals = step.arrived ?? growth + completions - excess;
    held += growth;
    excess = held > 0 ? Math.max(0, -arrivals) : 0;
    arrived += Math.max(0, arrivals);
    finished = step.finished === undefined ? Math.max(finished, arrived - held) : finished + step.finished;
    return { atMs, arrived: Math.round(arrived), finished: Math.round(finished), running, seenMs };
  });
  return { points, taskTimeMs, hidden, evidence: timedMs ? "timed" : drainedMs ? "drains" : "guess" };
}

/**
 * RabbitMQ shows a queue's counters only after its first message, and not at the same moment as its counts, so a first
 * batch could be counted twice or not at all. Counters that begin no higher than the queue ever stood were 0 before.
 */
function withNewCountersAtZero(readings: readonly Reading[]): readonly Reading[] {
  const first = readings.findIndex(({ published }) => published !== undefined);
  const { published = 0, completed } = readings[first] ?? {};
  if (first <= 0 || !readings.some(({ ready, inFlight }) => ready + (inFlight ?? 0) >= published)) return readings;
  const zeros = { published: 0, completed: completed === undefined ? undefined : 0 };
  return readings.map((reading, index) => (index < first ? { ...reading, ...zeros } : reading));
}

function stepsOf(readings: readonly Reading[], gapMs: number): Step[] {
  const held = (reading: Reading | undefined): number => (reading ? reading.ready + (reading.inFlight ?? 0) : 0);
  const rise = (from: number | undefined, to: number | undefined): number | undefined =>
    from !== undefined && to !== undefined && to >= from ? to - from : undefined;
  let runningBefore = 0;
  return readings.map((reading, index) => {
    const before = readings[index - 1];
    const elapsedMs = reading.atMs - (before ?? reading).atMs;
    const seenMs = elapsedMs > gapMs ? 0 : elapsedMs;
    const running = runningAt(readings, index);
    const busyMs = (seenMs * (runningBefore + running)) / 2;
    runningBefore = running;
    const growth = held(reading) - held(before);
    const arrived = rise(before?.published, reading.published);
    const finished =
      rise(before?.completed, reading.completed) ?? (arrived === undefined ? undefined : Math.max(0, arrived - growth));
    return { atMs: reading.atMs, seenMs, running, busyMs, growth, arrived, finished };
  });
}

/** Prefetched tasks are in flight but not running. With no workers of ours, as in a dry run, the queue is believed. */
function runningAt(readings: readonly Reading[], index: number): number {
  const { atMs, ready, inFlight, slots, lagMs = 0 } = readings[index] as Reading;
  if (inFlight === null) return ready > 0 ? slots : 0;
  // The figures may be from a time when the pool had more workers.
  let mostSlots = slots;
  for (let back = index - 1, earlier = readings[back]; earlier; earlier = readings[--back]) {
    mostSlots = Math.max(mostSlots, earlier.slots);
    if (atMs - earlier.atMs > 2 * lagMs) break;
  }
  return Math.min(inFlight, mostSlots || inFlight);
}

function total(steps: readonly Step[], read: (step: Step) => number): number {
  return steps.reduce((sum, step) => sum + read(step), 0);
}

function meanTaskTimeMs(steps: readonly Step[]): number | undefined {
  const busyMs = total(steps, (step) => step.busyMs);
  const finished = total(steps, (step) => step.finished ?? -step.growth);
  return busyMs > 0 && finished > 0 ? busyMs / finished : undefined;
}

/** Without counters, tasks can be counted only while none arrive. */
function drainsIn(steps: readonly Step[]): Step[] {
  const runs: Step[][] = [[]];
  for (const step of steps) {
    if (step.growth <= 0 && step.busyMs > 0) runs.at(-1)?.push(step);
    else if (runs.at(-1)?.length) runs.push([]);
  }
  const isDrain = (run: readonly Step[]): boolean => {
    const cleared = total(run, (step) => -step.growth);
    return run.length >= MIN_DRAIN_STEPS && run.every(({ running }) => running <= cleared);
  };
  const drains = runs.filter(isDrain).flat();
  const busyMs = (some: readonly Step[]): number => total(some, (step) => step.busyMs);
  return busyMs(drains) >= MIN_DRAIN_SHARE * busyMs(steps) ? drains : [];
}
