/** A set that keeps at least its `capacity` newest members, and at most twice as many. */
export class RecentSet {
  #newer = new Set<string>();
  #older = new Set<string>();

  constructor(readonly capacity: number) {}

  add(member: string): void {
    if (this.#newer.size >= this.capacity) [this.#older, this.#newer] = [this.#newer, new Set()];
    this.#newer.add(member);
  }

  has(member: string): boolean {
    return this.#newer.has(member) || this.#older.has(member);
  }
}
