export type Value = string | number | Buffer;

/** SQL that both SQLite and PostgreSQL accept, with `?` for each value. */
export interface Statement {
  readonly sql: string;
  readonly values?: readonly Value[];
}

/** What differs between SQLite and PostgreSQL. */
export interface Database {
  readonly label: string;
  readonly bytesType: string;
  /** Sees only what has been committed. */
  query(statement: Statement): Promise<unknown[][]>;
  hasTable(name: string): Promise<boolean>;
  /**
   * Runs `first`, which locks a row against other writers, and then the statements that `next` gives for its rows.
   * All of it is durable once this resolves, and none of it if `next` throws.
   */
  transaction(first: readonly Statement[], next: (rows: unknown[][]) => readonly Statement[]): Promise<void>;
  close(): Promise<void>;
}
