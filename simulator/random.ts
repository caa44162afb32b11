import { createHash } from "node:crypto";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** Seeded draws. Each `purpose` has its own stream, so that changing one part of a scenario leaves the others' draws alone. */
export class Random {
  private readonly generator: ReturnType<typeof xoroshiro128plus>;

  constructor(seed: number, purpose: string) {
    this.generator = xoroshiro128plus(createHash("sha256").update(`${seed} ${purpose}`).digest().readInt32BE());
    // The generator's first numbers follow its seed closely.
    this.generator.jump();
  }

  /** In [0, 1). */
  uniform(): number {
    return uniformFloat64(this.generator);
  }

  /** A chance of 0 draws nothing, so what is turned off costs no time. */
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

  exponential(mean: number): number {
    return -mean * Math.log(1 - this.uniform());
  }

  /** `cv` is the standard deviation over the mean. */
  logNormal(mean: number, cv: number): number {
    if (cv === 0) return mean;
    const variance = Math.log(1 + cv * cv);
    const normal = Math.sqrt(this.exponential(2)) * Math.cos(2 * Math.PI * this.uniform());
    return mean * Math.exp(Math.sqrt(variance) * normal - variance / 2);
  }
}
