import { once } from "node:events";
import { Worker } from "node:worker_threads";
import pLimit, { type LimitFunction } from "p-limit";
import type { Score, Trial } from "./trial.js";

/** Runs trials of one scenario on up to `count` threads, each started when it is first needed. */
export class TrialThreads {
  readonly #scenario: string;
  readonly #limit: LimitFunction;
  readonly #all: Worker[] = [];
  readonly #idle: Worker[] = [];

  constructor(scenario: string, count: number) {
    this.#scenario = scenario;
    this.#limit = pLimit(count);
  }

  run(trial: Trial): Promise<Score | null> {
    return this.#limit(async () => {
      const thread = this.#idle.pop() ?? this.#start();
      thread.postMessage(trial);
      const [score] = await once(thread, "message");
      this.#idle.push(thread);
      return score;
    });
  }

  async close(): Promise<void> {
    this.#limit.clearQueue();
    await Promise.all(this.#all.map((thread) => thread.terminate()));
  }

  #start(): Worker {
    const thread = new Worker(new URL("./thread.js", import.meta.url), { workerData: this.#scenario });
    this.#all.push(thread);
    return thread;
  }
}
