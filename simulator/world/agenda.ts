import TinyQueue from "tinyqueue";

export interface Timer {
  readonly atMs: number;
  readonly sequence: number;
  /** Cleared to cancel the timer. */
  fire: (() => void) | undefined;
}

export interface SimulatedTime {
  readonly nowMs: number;
  at(atMs: number, fire: () => void): Timer;
}

/** Timers in time order. Those of one instant fire in the order in which they were set. */
export class Agenda {
  private readonly timers = new TinyQueue<Timer>([], (a, b) => a.atMs - b.atMs || a.sequence - b.sequence);
  private sequence = 0;

  at(atMs: number, fire: () => void): Timer {
    const timer = { atMs, sequence: this.sequence++, fire };
    this.timers.push(timer);
    return timer;
  }

  /** `Infinity` when no timer is set. */
  get nextMs(): number {
    while (this.timers.length > 0 && !this.timers.peek()?.fire) this.timers.pop();
    return this.timers.peek()?.atMs ?? Number.POSITIVE_INFINITY;
  }

  fireNext(): void {
    this.timers.pop()?.fire?.();
  }
}
