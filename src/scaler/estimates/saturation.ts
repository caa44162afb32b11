import type { Progress } from "./progress.js";

/** A sample needs this many tasks, and this many task times, for its throughput to be good to a few percent. */
const SAMPLE_TASKS = 300;
const SAMPLE_TASK_TIMES = 8;
/** A sample starts over when the number of tasks in flight moves by more than this factor. */
const STEADY = 1.15;
/** Two samples are compared when their sizes differ by at least this factor. */
const DISTINCT = 1.25;
/** A pool is suspect when less than this part of a rise in workers showed in its throughput. */
const SUSPECT_GAIN = 0.4;
/** Each trial shrinks the pool to this part of its size, for as long as this part of its throughput remains. */
const TRIAL_STEP = 0.7;
const UNDIMINISHED = 0.88;
/** A trial that nothing but the pool's size prompts is made only where this many samples' time is left. */
const SAMPLES_WORTH_A_TRIAL = 12;
/** A held pool is tried with more workers after this many samples, and then after twice as many each time. */
const SAMPLES_UNTIL_PROBE = 8;
const MAX_SAMPLES_UNTIL_PROBE = 128;
const SAMPLES_KEPT = 16;

interface Sample {
  readonly workers: number;
  /** Tasks a millisecond. */
  readonly rate: number;
}

type Stage =
  | { readonly name: "watching" }
  | { readonly name: "trial"; readonly top: Sample }
  | { readonly name: "holding"; readonly samples: number; left: number }
  | { readonly name: "probing"; readonly samples: number; readonly held: Sample; readonly limit: number };

export interface SaturationReading {
  readonly ready: number;
  readonly inFlight: number;
  readonly concurrency: number;
  readonly taskTimeMs: number;
  /** It holds most of the room while another pool has a backlog. */
  readonly crowdsOthers: () => boolean;
}

/**
 * Finds the size beyond which a pool gets no more done, as when its workers share a saturated database.
 * Slower tasks look just the same from outside, so a suspicion is put to a trial: the pool is shrunk, step by step,
 * until its throughput falls.
 */
export class Saturation {
  /** The most workers that the pool should have. */
  limit: number | undefined;
  #stage: Stage = { name: "watching" };
  #earlier: Sample[] = [];
  /** Its throughput was seen to follow its size, during this backlog. */
  #cleared = false;
  #run = newRun(0);

  constructor(heldAt?: number) {
    if (heldAt !== undefined) this.#hold(heldAt, SAMPLES_UNTIL_PROBE);
  }

  /** The limit, once it is more than a trial. */
  get heldAt(): number | undefined {
    const stage = this.#stage;
    return stage.name === "holding" ? this.limit : stage.name === "probing" ? stage.limit : undefined;
  }

  /** A sample does not span a gap in the readings. */
  interrupt(): void {
    this.#run = newRun(0);
  }

  observe(progress: Progress | undefined, now: SaturationReading): void {
    // Without a backlog, throughput shows the load and not the pool.
    if (now.ready === 0) this.#endOfBacklog(now.inFlight === 0);
    const run = this.#run;
    const steady = now.inFlight <= run.inFlight * STEADY && now.inFlight * STEADY >= run.inFlight;
    if (!progress || now.ready === 0 || !steady) {
      this.#run = newRun(now.inFlight);
    } else if (run.settlingMs < now.taskTimeMs) {
      run.settlingMs += progress.elapsedMs;
    } else {
      run.elapsedMs += progress.elapsedMs;
      run.completed += progress.completed;
      run.busyMs += progress.busyMs;
      if (run.completed < SAMPLE_TASKS || run.elapsedMs < SAMPLE_TASK_TIMES * now.taskTimeMs) return;
      this.#run = newRun(now.inFlight);
      const sample = { workers: run.busyMs / run.elapsedMs / now.concurrency, rate: run.completed / run.elapsedMs };
      this.#judge(sample, now.ready >= SAMPLES_WORTH_A_TRIAL * run.completed && now.crowdsOthers());
    }
  }

  #endOfBacklog(isEmpty: boolean): void {
    if (this.#earlier.length > 0) this.#earlier = [];
    this.#cleared = false;
    if (this.#stage.name === "trial" || (isEmpty && this.limit !== undefined)) this.#release();
  }

  #judge(sample: Sample, worthATrial: boolean): void {
    const stage = this.#stage;
    switch (stage.name) {
      case "watching":
        this.#watch(sample, worthATrial);
        break;
      case "trial":
        this.#concludeTrial(sample, stage.top);
        break;
      case "holding":
        if (--stage.left > 0 || this.limit === undefined) break;
        this.#stage = { name: "probing", samples: stage.samples, held: sample, limit: this.limit };
        this.limit = Math.max(this.limit + 1, Math.round(this.limit * DISTINCT));
        break;
      case "probing":
        if (sample.workers > stage.limit + 0.5 && gain(stage.held, sample) > 0.5) this.#release();
        else this.#hold(stage.limit, Math.min(2 * stage.samples, MAX_SAMPLES_UNTIL_PROBE));
        break;
    }
  }

  #watch(sample: Sample, worthATrial: boolean): void {
    const isDistinct = ({ workers }: Sample): boolean =>
      Math.max(workers / sample.workers, sample.workers / workers) >= DISTINCT;
    const other = this.#earlier.findLast(isDistinct);
    this.#earlier = [...this.#earlier.slice(1 - SAMPLES_KEPT), sample];
    const [small, large] = other && other.workers > sample.workers ? [sample, other] : [other, sample];
    if (small ? gain(small, large) < SUSPECT_GAIN : worthATrial && !this.#cleared) this.#try(sample, large);
    else if (small) this.#cleared = true;
  }

  #try(from: Sample, top: Sample): void {
    this.#stage = { name: "trial", top };
    this.limit = Math.max(1, Math.round(from.workers * TRIAL_STEP));
  }

  #concludeTrial(sample: Sample, top: Sample): void {
    // The pool has not shrunk yet, as when its `min` or a pause forbids it.
    if (sample.workers > (this.limit ?? 0) * STEADY) return;
    if (sample.rate >= UNDIMINISHED * top.rate && this.limit !== 1) {
      this.#try(sample, top);
      return;
    }
    const enough = (sample.workers * top.rate) / sample.rate;
    if (enough < UNDIMINISHED * top.workers) this.#hold(Math.ceil(enough), SAMPLES_UNTIL_PROBE);
    else this.#release();
  }

  #hold(limit: number, samples: number): void {
    this.limit = limit;
    this.#stage = { name: "holding", samples, left: samples };
  }

  #release(): void {
    this.limit = undefined;
    this.#stage = { name: "watching" };
    this.#earlier = [];
    this.#cleared = true;
  }
}

/** A stretch of readings at one size, on its way to becoming a sample. */
function newRun(inFlight: number): Record<"inFlight" | "settlingMs" | "elapsedMs" | "completed" | "busyMs", number> {
  return { inFlight, settlingMs: 0, elapsedMs: 0, completed: 0, busyMs: 0 };
}

/** The part of a rise in workers that showed in the throughput. */
function gain(small: Sample, large: Sample): number {
  return (large.rate / small.rate - 1) / (large.workers / small.workers - 1);
}
