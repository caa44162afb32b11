import TinyQueue from "tinyqueue";
import type { TaskQueue } from "./state.js";

/** A queue's ready tasks, in order of arrival. */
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

  get oldest(): number | undefined {
    return this.returned.peek() ?? this.arrived[this.next];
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
