export const MAX_TASKS = 10_000_000;
export const MAX_ROWS = 50_000;
export const MAX_TRACE_BYTES = 128 * 1024 * 1024;
/** The latest time, and the longest task, that a scenario may name: a little over three years. */
export const MAX_TIME_MS = 1100 * 24 * 3_600_000;

export const TOO_MANY_TASKS = `has more than the limit of ${MAX_TASKS.toLocaleString("en")} tasks`;
export const TOO_LATE = "is past the limit of 1,100 days";
