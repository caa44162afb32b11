import type { Environment } from "../worker/environment.js";
import type { Extent } from "./input-file.js";

/** The input file, as the launcher inherits it. */
export const INPUT_DESCRIPTOR = 4;

export interface Launch {
  readonly attemptId: string;
  /** Laid over the launcher's own environment. */
  readonly env: Environment;
  readonly input: { readonly bytes: Buffer } | { readonly extents: readonly Extent[] };
}

export type ToLauncher =
  ({ readonly type: "launch" } & Launch) | { readonly type: "abort"; readonly attemptId: string };

export type LaunchEnding =
  | { readonly outcome: "done"; readonly result: Buffer }
  | { readonly outcome: "failed"; readonly error: string }
  | { readonly outcome: "aborted" }
  /** No package is at fault, and the run cannot go on. */
  | { readonly outcome: "cannot-start" | "broken"; readonly error: string };

export type FromLauncher = { readonly attemptId: string } & LaunchEnding;
