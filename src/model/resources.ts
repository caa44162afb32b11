/** What a node offers or a worker holds. */
export interface Resources {
  /** Cores; fractions are allowed. */
  readonly cpu: number;
  readonly memoryMb: number;
  readonly gpu: number;
}

export const NO_RESOURCES: Resources = { cpu: 0, memoryMb: 0, gpu: 0 };

/** Absorbs floating-point error, so that ten workers of 0.1 cores fit one core. */
export const TOLERANCE = 1e-6;

export function plus(a: Resources, b: Resources): Resources {
  return { cpu: a.cpu + b.cpu, memoryMb: a.memoryMb + b.memoryMb, gpu: a.gpu + b.gpu };
}

export function minus(a: Resources, b: Resources): Resources {
  return { cpu: a.cpu - b.cpu, memoryMb: a.memoryMb - b.memoryMb, gpu: a.gpu - b.gpu };
}

export function times(a: Resources, factor: number): Resources {
  return { cpu: a.cpu * factor, memoryMb: a.memoryMb * factor, gpu: a.gpu * factor };
}

/** What is negative becomes 0. */
export function atLeastZero({ cpu, memoryMb, gpu }: Resources): Resources {
  return { cpu: Math.max(0, cpu), memoryMb: Math.max(0, memoryMb), gpu: Math.max(0, gpu) };
}

export function sum(all: Iterable<Resources>): Resources {
  let total = NO_RESOURCES;
  for (const resources of all) total = plus(total, resources);
  return total;
}

export function fits(shape: Resources, room: Resources): boolean {
  return (
    shape.cpu <= room.cpu + TOLERANCE &&
    shape.memoryMb <= room.memoryMb + TOLERANCE &&
    (shape.gpu === 0 || shape.gpu <= room.gpu + TOLERANCE)
  );
}

/** How many workers of `shape` fit in `room`. */
export function countFitting(shape: Resources, room: Resources): number {
  const count = (need: number, have: number): number =>
    need > 0 ? Math.floor((have + TOLERANCE) / need) : Number.POSITIVE_INFINITY;
  return Math.max(
    0,
    Math.min(count(shape.cpu, room.cpu), count(shape.memoryMb, room.memoryMb), count(shape.gpu, room.gpu)),
  );
}

/** The largest fraction of any one resource of `whole` that `part` takes. */
export function dominantShare(part: Resources, whole: Resources): number {
  const share = (a: number, b: number): number => (b > 0 ? a / b : 0);
  return Math.max(share(part.cpu, whole.cpu), share(part.memoryMb, whole.memoryMb), share(part.gpu, whole.gpu));
}
