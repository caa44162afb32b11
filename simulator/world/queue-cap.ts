import type { ScenarioCap } from "../scenario/scenario.js";
import type { SimulatedTime } from "./agenda.js";

/** Holds a queue's tasks back from free workers, as a broker's concurrency or rate limit does. */
export class QueueCap {
  private nextStartMs = 0;
  private isWaiting = false;

  constructor(
    private readonly time: SimulatedTime,
    private readonly cap: ScenarioCap,
    /** Offers the queue's tasks to its free workers. */
    private readonly dispatch: () => void,
  ) {}

  /** Whether a task may start now. If only the rate forbids it, the tasks are offered again when that has passed. */
  allowsStart(inFlight: number): boolean {
    if (inFlight >= (this.cap.tasks ?? Number.POSITIVE_INFINITY)) return false;
    if (this.time.nowMs >= this.nextStartMs) return true;
    if (!this.isWaiting) {
      this.isWaiting = true;
      this.time.at(Math.ceil(this.nextStartMs), () => {
        this.isWaiting = false;
        this.dispatch();
      });
    }
    return false;
  }

  countStart(): void {
    const { perSecond } = this.cap;
    if (perSecond === undefined) return;
    // Time moves in whole milliseconds, and rounding each gap up would lower the rate.
    const wasLate = this.time.nowMs > Math.ceil(this.nextStartMs);
    this.nextStartMs = (wasLate ? this.time.nowMs : this.nextStartMs) + 1000 / perSecond;
  }
}
