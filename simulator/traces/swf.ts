import { counted } from "../../src/model/format.js";
import { InputError, messageOf } from "../../src/model/problems.js";
import { parseNumber } from "../../src/model/units.js";
import { MAX_TASKS, MAX_TIME_MS, TOO_LATE, TOO_MANY_TASKS } from "../scenario/limits.js";
import { firstDate, type Trace } from "./trace.js";

const FIELD_COUNT = 18;
/** Positions in a job's line. Memory is in KB for each processor, and -1 stands for unknown. */
const FIELDS = { submit: 1, runTime: 3, processors: 4, usedMemory: 6, askedProcessors: 7, askedMemory: 9 } as const;

export interface JobSize {
  readonly cpu: number;
  /** Unset where the log does not say. */
  readonly memoryMb: number | undefined;
}

/** Reads a log in the Standard Workload Format. `poolFor` names the pool that runs a job of some size. */
export function parseSwfTrace(text: string, file: string, poolFor: (size: JobSize) => string): Trace {
  const trace = { arrivalMs: [] as number[], durationMs: [] as number[], pool: [] as string[] };
  const lines: number[] = [];
  let skipped = 0;
  let line = 0;
  for (const [, content = ""] of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    line++;
    const job = content.replace(/[;#].*/s, "").trim();
    const isTitle = lines.length + skipped === 0 && !/^[+-]?\d/.test(job);
    if (job === "" || isTitle) continue;
    const place = `${file}:${line}`;
    const field = fieldsOf(job, place);
    if (field("runTime") <= 0) {
      skipped++;
      continue;
    }
    if (field("submit") < 0) throw new InputError(`${place}: the job has no submit time`);
    if (field("runTime") * 1000 > MAX_TIME_MS) throw new InputError(`${place}: the run time ${TOO_LATE}`);
    if (lines.push(line) > MAX_TASKS) throw new InputError(`${place}: the log ${TOO_MANY_TASKS}`);
    const cpu = [field("askedProcessors"), field("processors")].find((value) => value > 0) ?? 1;
    const memoryKb = [field("askedMemory"), field("usedMemory")].find((value) => value > 0);
    trace.arrivalMs.push(field("submit") * 1000);
    trace.durationMs.push(field("runTime") * 1000);
    trace.pool.push(poolFor({ cpu, memoryMb: memoryKb && (memoryKb * cpu) / 1024 }));
  }
  return {
    ...trace,
    firstDateMs: firstDate(trace.arrivalMs, false, (row) => `${file}:${lines[row]}`),
    notes: skipped > 0 ? [`${file}: skipped ${counted(skipped, "job")} without a positive run time`] : [],
  };
}

function fieldsOf(job: string, place: string): (name: keyof typeof FIELDS) => number {
  const fields = job.split(/\s+/, FIELD_COUNT);
  if (fields.length < FIELD_COUNT) {
    throw new InputError(
      `${place}: a job needs ${FIELD_COUNT} fields, but this line has ${fields.length}; a comment begins with ;`,
    );
  }
  return (name) => {
    try {
      return parseNumber(fields[FIELDS[name]] ?? "");
    } catch (error) {
      throw new InputError(`${place}: field ${FIELDS[name] + 1}: ${messageOf(error)}`);
    }
  };
}
