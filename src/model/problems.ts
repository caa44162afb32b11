/** Something that an operator should mend. The message names the file, key or service, and holds no secret. */
export interface Problem {
  readonly severity: "error" | "warning";
  readonly message: string;
}

/** Bad usage or bad input: reported without a stack trace, with exit code 2. */
export class InputError extends Error {
  override readonly name = "InputError";
}

/** The only part of a caught error that is safe to log: HTTP errors carry their request's credentials. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === "") return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}
