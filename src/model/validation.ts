import type { z } from "zod";

/** The keys and list positions that lead to a value. */
export type Path = readonly PropertyKey[];

/** One thing that a schema found wrong. */
export interface Finding {
  readonly path: Path;
  /** An unknown key of the mapping at `path`. */
  readonly key?: string;
  readonly message: string;
}

/** `pools[2].name`. */
export function pathText(path: Path): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step).slice(0, 80)}`));
  return steps.join("").replace(/^\./, "");
}

export function findingsOf(issues: readonly z.core.$ZodIssue[], parent: Path = []): Finding[] {
  return issues.flatMap((issue) => {
    const path = [...parent, ...issue.path];
    if (issue.code === "unrecognized_keys") {
      const messages = issue.message.split("\n");
      return issue.keys.map((key, index) => ({ path, key, message: messages[index] ?? issue.message }));
    }
    // Of a key that may be written in several forms, report on the form that was used.
    const used = issue.code === "invalid_union" ? issue.errors.find((form) => !form.some(isWrongForm)) : undefined;
    return used ? findingsOf(used, path) : [{ path, message: issue.message }];
  });
}

function isWrongForm({ path, code }: z.core.$ZodIssue): boolean {
  return path.length === 0 && (code === "invalid_type" || code === "invalid_union");
}

/**
 * Checks what another program sent. `refuse` words the error from its first problem, such as `jobs[0].id: expected
 * string`, which quotes no value. `whole` names the value itself, for a problem that is in none of its fields.
 */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  refuse: (problem: string) => Error,
  whole = "the reply",
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [first] = findingsOf(result.error.issues.slice(0, 1));
  throw refuse(`${pathText(first?.path ?? []) || whole}: ${first?.message}`);
}
