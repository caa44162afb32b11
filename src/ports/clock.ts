export interface Clock {
  /** Wall time, which may jump. */
  nowMs(): number;
  /** Never jumps, and has no meaning outside this process. */
  monotonicMs(): number;
}
