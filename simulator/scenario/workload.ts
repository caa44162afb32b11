/** Every task of a scenario. A task is an index into these arrays, in the order of the load's rows. */
export interface Workload {
  readonly count: number;
  readonly arrivalMs: Float64Array;
  readonly durationMs: Float64Array;
  /** An index into the scenario's pools. */
  readonly pool: Uint16Array;
  /** The tasks in order of arrival. */
  readonly byArrival: Uint32Array;
}

/** Collects tasks, rounding their times to whole milliseconds so that sums of them are exact. */
export class WorkloadBuilder {
  private readonly arrivalMs: number[] = [];
  private readonly durationMs: number[] = [];
  private readonly pool: number[] = [];

  get count(): number {
    return this.pool.length;
  }

  add(pool: number, arrivalMs: number, durationMs: number): void {
    this.pool.push(pool);
    this.arrivalMs.push(Math.round(arrivalMs));
    this.durationMs.push(Math.round(durationMs));
  }

  build(): Workload {
    const arrivalMs = new Float64Array(this.arrivalMs);
    const byArrival = new Uint32Array(this.count).map((_, task) => task);
    const earlier = (a: number, b: number): number => (arrivalMs[a] as number) - (arrivalMs[b] as number) || a - b;
    if (byArrival.some((task) => task > 0 && earlier(task - 1, task) > 0)) byArrival.sort(earlier);
    return {
      count: this.count,
      arrivalMs,
      durationMs: new Float64Array(this.durationMs),
      pool: new Uint16Array(this.pool),
      byArrival,
    };
  }
}
