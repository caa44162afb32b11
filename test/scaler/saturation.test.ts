import { expect, test } from "vitest";
import { Saturation } from "../../src/scaler/estimates/saturation.js";

const TASK_MS = 20_000;
const STEP_MS = 5000;

/** A pool with an endless backlog that takes all the room it is allowed. Gives its size at each reading. */
function run(hours: number, at: (hour: number) => object, saturation = new Saturation()) {
  const sizes: number[] = [];
  for (let ms = 0; ms < hours * 3_600_000; ms += STEP_MS) {
    const { room = 40, capacity = 1000, slowdown = 1, crowds = false } = at(ms / 3_600_000);
    const workers = Math.min(room, saturation.limit ?? room);
    const completed = (Math.min(workers, capacity) * STEP_MS) / TASK_MS / slowdown;
    const taskTimeMs = (workers * STEP_MS) / completed;
    saturation.observe(
      { elapsedMs: STEP_MS, completed, busyMs: workers * STEP_MS },
      { ready: 1e6, inFlight: workers, concurrency: 1, taskTimeMs, crowdsOthers: () => crowds },
    );
    sizes.push(workers);
  }
  return { sizes, saturation };
}

test("a pool whose throughput did not rise when it grew is held where it stops rising", () => {
  const { saturation } = run(1, (hour) => ({ room: hour < 0.2 ? 25 : 40, capacity: 20 }));
  expect(saturation.heldAt).toBe(20);
});

test("a pool that never changes size is put to a trial if it crowds others, and only then", () => {
  expect(run(1, () => ({ capacity: 20, crowds: true })).saturation.heldAt).toBe(20);
  expect(new Set(run(1, () => ({ capacity: 20 })).sizes)).toEqual(new Set([40]));
});

test("a pool that scales is tried once, briefly", () => {
  const { sizes, saturation } = run(6, () => ({ crowds: true }));
  expect(saturation.limit).toBeUndefined();
  expect(sizes.filter((size) => size < 40).length * STEP_MS).toBeLessThan(5 * 60_000);
});

test("tasks that became slower as the pool grew are not taken for saturation", () => {
  const { saturation } = run(2, (hour) => (hour < 0.3 ? { room: 20 } : { room: 40, slowdown: 2 }));
  expect(saturation.limit).toBeUndefined();
});

test("a held pool is probed ever more rarely, and is released once more workers help", () => {
  const { sizes, saturation } = run(12, () => ({ capacity: 20 }), new Saturation(20));
  expect(Math.max(...sizes)).toBe(25);
  expect(sizes.filter((size) => size > 20).length / sizes.length).toBeLessThan(0.05);
  expect(run(12, () => ({}), saturation).sizes.at(-1)).toBe(40);
});
