import { Agenda, type Timer } from "./agenda.js";

interface Timeline {
  readonly nowMs: number;
  at(atMs: number, fire: () => void): Timer;
}

/**
 * Shares a fixed throughput among the tasks that run. All of them advance at one speed,
 * so they finish in order on one clock of work done, and only the next needs a real timer.
 */
export class SharedDatabase {
  private readonly finishes = new Agenda();
  private running = 0;
  private workedMs = 0;
  private workedUntilMs = 0;
  private alarm: Timer | undefined;

  constructor(
    private readonly timeline: Timeline,
    private readonly capacity: number,
  ) {}

  /** Calls `finish` once the task has had `durationMs` at full speed. */
  begin(durationMs: number, finish: () => void): Timer {
    this.catchUp();
    const timer = this.finishes.at(this.workedMs + durationMs, finish);
    this.changeLoad(1);
    return timer;
  }

  /** A task has finished, or was interrupted and its timer cancelled. */
  end(): void {
    this.catchUp();
    this.changeLoad(-1);
  }

  private get speed(): number {
    return Math.min(1, this.capacity / this.running);
  }

  private catchUp(): void {
    this.workedMs += (this.timeline.nowMs - this.workedUntilMs) * this.speed;
    this.workedUntilMs = this.timeline.nowMs;
  }

  private changeLoad(tasks: number): void {
    this.running += tasks;
    if (this.alarm) this.alarm.fire = undefined;
    if (this.running === 0) return;
    const leftMs = Math.max(0, Math.round((this.finishes.nextMs - this.workedMs) / this.speed));
    this.alarm = this.timeline.at(this.timeline.nowMs + leftMs, () => this.finishes.fireNext());
  }
}
