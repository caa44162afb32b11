/** What happened in a pool between two readings. */
export interface Progress {
  readonly elapsedMs: number;
  readonly published: number;
  readonly completed: number;
  readonly busyMs: number;
}
