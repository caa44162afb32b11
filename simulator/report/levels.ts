/** A figure that holds its value until it is next set, kept as a peak and a mean for each step of time. */
export class Level {
  value = 0;
  private sinceMs = 0;
  private peaks: number[] = [];
  private areas: number[] = [];

  constructor(private stepMs: number) {}

  /** A value that lasts no time, as a task's that is taken on arrival, counts for nothing. */
  set(value: number, nowMs: number): void {
    while (this.sinceMs < nowMs) {
      const step = Math.floor(this.sinceMs / this.stepMs);
      const untilMs = Math.min(nowMs, (step + 1) * this.stepMs);
      this.peaks[step] = Math.max(this.peaks[step] ?? 0, this.value);
      this.areas[step] = (this.areas[step] ?? 0) + this.value * (untilMs - this.sinceMs);
      this.sinceMs = untilMs;
    }
    this.value = value;
  }

  doubleStep(): void {
    const inPairs = (values: number[], join: (a: number, b: number) => number): number[] =>
      values.flatMap((value, step) => (step % 2 === 0 ? join(value, values[step + 1] ?? 0) : []));
    this.peaks = inPairs(this.peaks, Math.max);
    this.areas = inPairs(this.areas, (a, b) => a + b);
    this.stepMs *= 2;
  }

  get peak(): readonly number[] {
    return this.peaks;
  }

  get mean(): readonly number[] {
    return this.areas.map((area, step) => area / Math.min(this.stepMs, this.sinceMs - step * this.stepMs));
  }
}

/** Levels on one grid of time. A run's length is not known in advance, so the step doubles whenever the grid is full. */
export class Levels {
  stepMs = 1000;
  private readonly all: Level[] = [];

  constructor(
    private readonly time: { readonly nowMs: number },
    private readonly maxSteps: number,
  ) {}

  create(): Level {
    const level = new Level(this.stepMs);
    this.all.push(level);
    return level;
  }

  add(level: Level, change: number): void {
    this.set(level, level.value + change);
  }

  set(level: Level, value: number): void {
    for (; this.time.nowMs > this.maxSteps * this.stepMs; this.stepMs *= 2)
      for (const one of this.all) one.doubleStep();
    level.set(value, this.time.nowMs);
  }

  /** Brings every level up to now. */
  flush(): void {
    for (const level of this.all) this.add(level, 0);
  }
}
