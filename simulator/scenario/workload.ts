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
  private count = 0;
  private arrivalMs = new Float64Array(1024);
  private durationMs = new Float64Array(1024);
  private pool = new Uint16Array(1024);

  add(pool: number, arrivalMs: number, durationMs: number): void {
    const task = this.count++;
    if (task === this.pool.length) {
      this.arrivalMs = filled(new Float64Array(2 * task), this.arrivalMs);
      this.durationMs = filled(new Float64Array(2 * task), this.durationMs);
      this.pool = filled(new Uint16Array(2 * task), this.pool);
    }
    this.pool[task] = pool;
    this.arrivalMs[task] = Math.round(arrivalMs);
    this.durationMs[task] = Math.round(durationMs);
  }

  build(): Workload {
    const { count } = this;
    const arrivalMs = this.arrivalMs.slice(0, count);
    const earlier = (a: number, b: number): number => (arrivalMs[a] as number) - (arrivalMs[b] as number) || a - b;
    const byArrival = new Uint32Array(count);
    let isSorted = true;
    for (let task = 1; task < count; task++) {
      byArrival[task] = task;
      isSorted &&= earlier(task - 1, task) < 0;
    }
    if (!isSorted) byArrival.sort(earlier);
    return {
      count,
      arrivalMs,
      durationMs: this.durationMs.slice(0, count),
      pool: this.pool.slice(0, count),
      byArrival,
    };
  }
}

function filled<Column extends Float64Array | Uint16Array>(larger: Column, values: Column): Column {
  larger.set(values);
  return larger;
}
