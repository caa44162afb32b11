import { countFitting, fits, minus, type Resources, times } from "../../src/model/resources.js";

/** The search may visit this many partial fillings for each one that it is allowed to return. */
const VISITS_PER_FILLING = 50;

/**
 * Every way to fill the room with whole workers so that no other fits, as a count for each shape.
 * `mostOfEach` caps those counts. `undefined` when there are more than `limit`.
 */
export function listFillings(
  room: Resources,
  shapes: readonly Resources[],
  limit: number,
  mostOfEach: readonly number[] = [],
): number[][] | undefined {
  const fillings: number[][] = [];
  let visitsLeft = limit * VISITS_PER_FILLING;
  const cap = (at: number): number => mostOfEach[at] ?? Number.POSITIVE_INFINITY;
  const fill = (left: Resources, counts: number[]): boolean => {
    const shape = shapes[counts.length];
    if (!shape) {
      if (!shapes.some((other, at) => fits(other, left) && (counts[at] ?? 0) < cap(at))) fillings.push(counts);
      return fillings.length <= limit;
    }
    const most = Math.min(countFitting(shape, left), cap(counts.length));
    const least = counts.length === shapes.length - 1 ? most : 0;
    for (let count = most; count >= least; count--) {
      if (--visitsLeft < 0 || !fill(minus(left, times(shape, count)), [...counts, count])) return false;
    }
    return true;
  };
  return fill(room, []) ? fillings : undefined;
}
