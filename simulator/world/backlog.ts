import TinyQueue from "tinyqueue";
import type { Attempt, WorldWorker } from "./state.js";

/** Decides which task a pool's worker runs next. */
export interface TaskQueue {
  /** Ready tasks. */
  readonly size: number;
  add(task: number): void;
  putBack(task: number): void;
  take(worker: WorldWorker): number | undefined;
  /** Follows each `take` that gave a task. The attempt lasts this many times as long as the task says. */
  begin?(attempt: Attempt): number;
  finish?(attempt: Attempt): void;
}

/** A pool's ready tasks, in order of arrival. */
export class Backlog implements TaskQueue {
  private readonly arrived: number[] = [];
  private next = 0;
  /** Interrupted tasks. They arrived before any that has not started, so they are the head of the queue. */
  private readonly returned: TinyQueue<number>;

  constructor(arrivalMs: Float64Array) {
    this.returned = new TinyQueue<number>([], (a, b) => (arrivalMs[a] as number) - (arrivalMs[b] as number) || a - b);
  }

  get size(): number {
    return this.arrived.length - this.next + this.returned.length;
  }

  add(task: number): void {
    this.arrived.push(task);
  }

  putBack(task: number): void {
    this.returned.push(task);
  }

  take(): number | undefined {
    return this.returned.pop() ?? (this.next < this.arrived.length ? this.arrived[this.next++] : undefined);
  }
}
