/** Tells of a trouble once when it arises and once when it has passed, however many iterations see it. */
export class Warnings {
  readonly #standing = new Map<string, string>();
  readonly #raised = new Set<string>();
  readonly #tell: (type: "warning" | "warning-cleared", message: string) => void;

  constructor(tell: (type: "warning" | "warning-cleared", message: string) => void) {
    this.#tell = tell;
  }

  /** `subject` says which trouble it is, since the wording of its cause may vary from one try to the next. */
  raise(subject: string, message: string = subject): void {
    if (!this.#standing.has(subject)) this.#tell("warning", message);
    this.#standing.set(subject, message);
    this.#raised.add(subject);
  }

  /**
   * Clears those that were not raised again since the last sweep. An iteration that was cut short names the subjects
   * that it `checked`, since it cannot tell whether the others have passed.
   */
  sweep(checked?: readonly string[]): void {
    if (this.#standing.size === 0) return;
    for (const [subject, message] of this.#standing) {
      if (this.#raised.has(subject) || checked?.includes(subject) === false) continue;
      this.#standing.delete(subject);
      this.#tell("warning-cleared", message);
    }
    this.#raised.clear();
  }

  list(): string[] {
    return [...this.#standing.values()];
  }
}
