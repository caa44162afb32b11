import { Agenda, type SimulatedTime, type Timer } from "./agenda.js";

/**
 * Shares a fixed throughput among the tasks that run. All of them advance at one speed,
 * so they finish in order on one clock of work done, and only the next needs a real timer.
 */
export class SharedDatabase {
  private readonly finishes = new Agenda();
  private running = 0;
  private workedMs = 0;
  private workedUntilMs = 0;
  private nextFinish: Timer | undefined;

  constructor(
    private readonly time: SimulatedTime,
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
    this.workedMs += (this.time.nowMs - this.workedUntilMs) * this.speed;
    this.workedUntilMs = this.time.nowMs;
  }

  private changeLoad(tasks: number): void {
    this.running += tasks;
    if (this.nextFinish) this.nextFinish.fire = undefined;
    if (this.running === 0) return;
    const leftMs = Math.max(0, Math.round((this.finishes.nextMs - this.workedMs) / this.speed));
    this.nextFinish = this.time.at(this.time.nowMs + leftMs, () => this.finishes.fireNext());
  }
}
