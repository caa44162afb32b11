/** Holds the scaler's state as one JSON value. */
export interface Store {
  /**
   * `value` is `undefined` when nothing is stored. What is not JSON comes back as the string that was found.
   * Rejects when the store cannot be reached.
   */
  read(): Promise<{ readonly revision: number; readonly value: unknown }>;
  /** Durable once it resolves, with the new revision. Rejects unless the stored revision is still `revision`. */
  write(value: object, revision: number): Promise<number>;
  /** Keeps a copy of a damaged value for inspection, and says where. */
  setAside(): Promise<string>;
}
