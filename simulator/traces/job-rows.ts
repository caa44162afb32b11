import { counted } from "../../src/model/format.js";
import type { Column, Columns } from "./csv-columns.js";

/** What databases, data frames and Slurm write for a time that has not come. */
const NO_TIME = /^(?:null|\\n|nil|none|unknown|n\/?a|nan|nat|-)$/i;
const NOT_ENDED = /^(?:pending|queued|waiting|scheduled|running|suspended)$/i;
const CANCELLED = /^cancell?ed\b/i;
const NO_LENGTH = /^[0:.-]+$/;
/** Slurm lists the steps of job 17 right after it, as `17.batch`, `17.0` and so on. */
const STEP = /^(.+)\.\w+$/;

/** Tells which rows of a table of jobs are no tasks, and counts them. */
export class SkippedRows {
  private neverRan = 0;
  private steps = 0;
  private lastJob: string | undefined;

  constructor(private readonly columns: Columns) {}

  skips(cells: readonly string[]): boolean {
    const text = (column: Column | undefined): string | undefined => column && cells[column.index]?.trim();
    const { id, state, duration, start, end } = this.columns;
    if (id) {
      const stepOf = STEP.exec(text(id) ?? "")?.[1];
      if (stepOf !== undefined && stepOf === this.lastJob) {
        this.steps++;
        return true;
      }
      this.lastJob = text(id);
    }
    // Beside a duration, an empty start or end may just be a column that nobody fills.
    const isEmpty = (duration ? [duration] : [start, end]).some((column) => text(column) === "");
    const hasNoTime = [duration, start, end].some((column) => NO_TIME.test(text(column) ?? ""));
    const wasCancelledFirst = CANCELLED.test(text(state) ?? "") && NO_LENGTH.test(text(duration) ?? "");
    const isSkipped = isEmpty || hasNoTime || wasCancelledFirst || NOT_ENDED.test(text(state) ?? "");
    if (isSkipped) this.neverRan++;
    return isSkipped;
  }

  get notes(): string[] {
    return [
      ...(this.neverRan > 0 ? [`skipped ${counted(this.neverRan, "job")} that never ran or had not finished`] : []),
      ...(this.steps > 0 ? [`skipped ${counted(this.steps, "job step")}, whose time is part of the job's`] : []),
    ];
  }
}
