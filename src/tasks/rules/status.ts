import type { NumberRange } from "./model.js";

/** `failed` means that nothing more can run without a retry. */
export type BatchState = "receiving" | "running" | "done" | "failed" | "cancelled";

export interface Straggler {
  readonly package: number;
  readonly attempt: number;
  readonly worker: string;
  readonly node: string;
  /** Where the node has a name beside its id. */
  readonly nodeName?: string | undefined;
  readonly runningMs: number;
}

export interface BatchWarning {
  readonly kind: "short-deadline" | "no-more-throughput" | "finish-by" | "command-changed";
  readonly message: string;
}

/** Plain JSON. `blocked`, `open`, `assigned`, `done` and `failed` add up to `total`. */
export interface BatchProgress {
  readonly id: string;
  readonly name: string | null;
  readonly pool: string;
  readonly state: BatchState;
  /** The batch whose results are its input. */
  readonly after: string | null;
  readonly total: number;
  readonly blocked: number;
  readonly open: number;
  readonly assigned: number;
  readonly done: number;
  readonly failed: number;
  /** Results that came after another. */
  readonly discarded: number;
  /** Attempts started beside a slow one. */
  readonly speculated: number;
  readonly meanTimeMs: number | null;
  readonly timeLeftMs: number | null;
  readonly createdAtMs: number;
  readonly endedAtMs: number | null;
  readonly finishByMs: number | null;
  readonly stragglers: readonly Straggler[];
  readonly warnings: readonly BatchWarning[];
}

/** The lines of the input, or the numbers of the range, that a package was made from. */
export interface PackageOrigin {
  readonly lines?: NumberRange;
  readonly numbers?: NumberRange;
}

export interface PackageFailure extends PackageOrigin {
  readonly package: number;
  readonly error: string;
}

/** `line 7`, `lines 11-20` or `numbers 1..1000`. */
export function originText({ lines, numbers }: PackageOrigin): string | undefined {
  const range = lines ?? numbers;
  if (!range) return undefined;
  const noun = lines ? "line" : "number";
  return range.first === range.last
    ? `${noun} ${range.first}`
    : `${noun}s ${range.first}${lines ? "-" : ".."}${range.last}`;
}

/** `lines 11-20 in package 2`. */
export function failureSubject(failure: PackageFailure): string {
  return [originText(failure) ?? [], `package ${failure.package}`].flat().join(" in ");
}

/** A batch's progress, and what went wrong in it. */
export interface BatchStatus extends BatchProgress {
  /** The failed packages with the lowest numbers, each with its last error output. */
  readonly failures: readonly PackageFailure[];
  /** Effects of `once` whose attempt ended, or is late, between the claim and its finish. The oldest first. */
  readonly unfinishedEffects: readonly {
    readonly key: string;
    readonly package: number;
    readonly claimedAtMs: number;
  }[];
}
