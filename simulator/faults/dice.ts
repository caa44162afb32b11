import { Random } from "../random.js";

/** The draws that faults are made of. */
export class Dice extends Random {
  /** A chance of 0 draws nothing, so faults that are off cost no time. */
  chance(probability: number): boolean {
    return probability > 0 && this.uniform() < probability;
  }

  /** A whole number, both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.uniform() * (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }
}
