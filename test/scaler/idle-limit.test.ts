import { expect, test } from "vitest";
import { IdleLimit } from "../../src/scaler/estimates/idle-limit.js";

const STEP_MS = 5000;
const WINDOW_MS = 60_000;

/**
 * A pool that takes all the room it is allowed, whose new workers are up at the next reading. `at` gives how many
 * are busy and the tasks a second that they finish. Gives its size at each minute.
 */
function run(minutes: number, at: (up: number, minute: number) => object, { room = 40, counts = true } = {}) {
  const guard = new IdleLimit();
  const sizes: number[] = [];
  let done = 0;
  for (let nowMs = 0; nowMs < minutes * 60_000; nowMs += STEP_MS) {
    const up = Math.min(room, guard.limit ?? room);
    const { busy, perSecond = busy, ready = 1e6, withheld = 0, arriving = 0 } = at(up, nowMs / 60_000);
    done += ((perSecond - (counts ? 0 : arriving)) * STEP_MS) / 1000;
    guard.observe({ nowMs, ready, withheld, busy, up, done, windowMs: WINDOW_MS });
    if (nowMs % 60_000 === 30_000) sizes.push(up);
  }
  return sizes;
}
const limitedTo = (most: number) => (up: number) => ({ busy: Math.min(up, most) });

test("workers that stay idle beside a backlog are given up, and more are tried ever more rarely", () => {
  const sizes = run(120, limitedTo(8));
  expect(sizes.slice(0, 3)).toEqual([40, 8, 8]);
  expect(new Set(sizes.slice(1))).toEqual(new Set([8, 10]));
  expect(sizes.slice(60).filter((size) => size > 8).length).toBeLessThanOrEqual(4);
});

test("a pool whose workers are nearly all busy is left alone", () => {
  expect(new Set(run(30, (up) => ({ busy: 0.85 * up })))).toEqual(new Set([40]));
});

test("a limit that has been lifted is found out", () => {
  const sizes = run(45, (up, minute) => limitedTo(minute < 20 ? 2 : 1000)(up));
  expect([sizes[19], sizes.at(-1)]).toEqual([2, 40]);
});

test("a pool whose workers took nothing for a while is tried with more as soon as they work again", () => {
  const sizes = run(10, (up, minute) => ({ busy: minute < 3 ? 0 : up }));
  expect([sizes[2], sizes[5]]).toEqual([1, 40]);
});

test.each([true, false])("workers that poll get their size back and keep it, where counts is %s", (counts) => {
  const sizes = run(60, (up) => ({ busy: up / 20, perSecond: up / 2, arriving: 5 }), { counts });
  expect(sizes.filter((size) => size < 40).length).toBeLessThanOrEqual(2);
});

test("a rate limit under which bursts need more workers than were seen busy keeps its throughput", () => {
  expect(run(4, (up) => ({ busy: Math.min(up, 2), perSecond: Math.min(up, 6) })).at(-1)).toBe(6);
});

test("a limit that came from prefetched tasks ends with the first ready one", () => {
  const sizes = run(5, (up, minute) => (minute < 3 ? { busy: 1, ready: 0, withheld: 199 } : { busy: up }));
  expect(sizes).toEqual([40, 1, 1, 40, 40]);
});

test("a limit outlasts a short gap in the backlog, and not a long one", () => {
  const withGap = (gap: number) => run(5, (_, minute) => ({ busy: 1, ready: minute > 3 && minute < 3 + gap ? 0 : 9 }));
  expect([withGap(0.5).at(-1), withGap(1.3).at(-1)]).toEqual([1, 40]);
});
