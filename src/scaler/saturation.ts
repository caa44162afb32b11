import type { Progress } from "./estimates.js";

export class Saturation {
  limit: number | undefined;
  constructor(limit?: number) {
    this.limit = limit;
  }
  observe(_progress: Progress | undefined, _facts: { backlogged: boolean }): void {}
}
