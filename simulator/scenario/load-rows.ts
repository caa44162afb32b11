import { dirname, isAbsolute, join } from "node:path";
import { readTextFile } from "../../src/config/parsing/text-file.js";
import { InputError, messageOf } from "../../src/model/problems.js";
import type { Random } from "../random.js";
import { parseCsvTrace } from "../traces/csv.js";
import type { JobPools } from "../traces/job-pools.js";
import type { NamedPool } from "../traces/pool-names.js";
import { parseSwfTrace } from "../traces/swf.js";
import type { Trace } from "../traces/trace.js";
import { MAX_TRACE_BYTES } from "./limits.js";
import type { LoadRow } from "./schema.js";

export type AddTask = (pool: string, arrivalMs: number, durationMs: number) => void;

/** One row of `load`, ready to give its tasks for any seed. */
export interface Load {
  readonly expectedTasks: number;
  readonly trace?: Trace;
  /** `originMs` is the date that counts as time 0. */
  draw(add: AddTask, random: Random, originMs: number): void;
}

export interface LoadContext {
  readonly scenarioFile: string;
  readonly pools: readonly NamedPool[];
  readonly jobPools: JobPools;
  readonly where: () => string;
}

export function readLoad(row: LoadRow, context: LoadContext): Load {
  const refuse = (cause: string): never => {
    throw new InputError(`${context.where()}: ${cause}`);
  };
  const allowOnly = (kind: string, ...keys: (keyof LoadRow)[]): void => {
    const stray = Object.entries(row).find(
      ([key, value]) => value !== undefined && !keys.includes(key as keyof LoadRow),
    );
    if (stray) refuse(`${stray[0]} has no meaning for ${kind}`);
  };
  if (row.trace !== undefined) {
    allowOnly("a trace", "trace", "pool", "at", "columns");
    return replay(readTrace(row.trace, row, context), row.at ?? 0);
  }
  const { pool = refuse("needs a pool or a trace"), duration = refuse("needs a duration"), cv = 0 } = row;
  const drawn = (expectedTasks: number, arrivals: (random: Random) => Iterable<number>): Load => ({
    expectedTasks,
    draw(add, random) {
      for (const atMs of arrivals(random)) add(pool, atMs, Math.max(1, random.logNormal(duration, cv)));
    },
  });
  if (row.until === undefined && row.rate === undefined) {
    allowOnly("a batch, which arrives `at` one time", "pool", "at", "tasks", "duration", "cv");
    const { tasks = refuse("needs tasks, or rate and until"), at = 0 } = row;
    return drawn(tasks, () => new Float64Array(tasks).fill(at));
  }
  const { from = 0, until = refuse("a stream needs until"), rate } = row;
  allowOnly(
    "a stream, which has from, until, and either rate or tasks",
    "pool",
    "from",
    "until",
    "duration",
    "cv",
    rate === undefined ? "tasks" : "rate",
  );
  if (until <= from) refuse("until must be later than from");
  if (rate !== undefined) return drawn((rate * (until - from)) / 1000, (random) => poisson(from, until, rate, random));
  const { tasks = refuse("a stream needs rate or tasks") } = row;
  return drawn(tasks, (random) => new Float64Array(tasks).map(() => from + random.uniform() * (until - from)).sort());
}

function* poisson(fromMs: number, untilMs: number, perSecond: number, random: Random): Iterable<number> {
  const gapMs = (): number => random.exponential(1000 / perSecond);
  for (let sinceMs = gapMs(); sinceMs < untilMs - fromMs; sinceMs += gapMs()) yield fromMs + sinceMs;
}

export function tracePath(path: string, scenarioFile: string): string {
  return isAbsolute(path) ? path : join(dirname(scenarioFile), path);
}

function readTrace(
  path: string,
  { pool, columns }: LoadRow,
  { scenarioFile, pools, jobPools, where }: LoadContext,
): Trace {
  const file = tracePath(path, scenarioFile);
  if (/\.(gz|bz2|xz|zip)$/i.test(path)) throw new InputError(`${where()}: unpack ${path} first`);
  let text: string;
  try {
    text = readTextFile(file, MAX_TRACE_BYTES);
  } catch (error) {
    throw new InputError(`${where()}: ${messageOf(error)}`);
  }
  if (/\.swf$/i.test(file)) return parseSwfTrace(text, file, (size) => pool ?? jobPools.nameFor(size));
  return parseCsvTrace(text, file, { pools, pool, columns });
}

function replay(trace: Trace, shiftMs: number): Load {
  return {
    expectedTasks: trace.pool.length,
    trace,
    draw(add, _, originMs) {
      const startMs = (trace.firstDateMs === undefined ? 0 : originMs) - shiftMs;
      for (const [row, pool] of trace.pool.entries())
        add(pool, (trace.arrivalMs[row] ?? 0) - startMs, trace.durationMs[row] ?? 0);
    },
  };
}
