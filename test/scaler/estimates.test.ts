import { describe, expect, test } from "vitest";
import { Estimates } from "../../src/scaler/estimates/estimates.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";

const GUESS_MS = 30_000;

/** Feeds a reading every 5 s. `figuresAt` is given the time in seconds. */
function watch(seconds: number, figuresAt, { estimates = new Estimates(), from = 0 } = {}) {
  for (let at = from; at <= from + seconds; at += 5) {
    const figures = { kind: "known", ready: 0, inFlight: 0, ...figuresAt(at) };
    estimates.observe(figures, figures.inFlight, at * 1000, DEFAULT_SCALER_SETTINGS);
  }
  return estimates;
}

/** Ten workers on tasks of 20 s. */
const steady = (at: number) => ({ ready: 5000 - at / 2, inFlight: 10, completed: at / 2, published: 5010 });
const taskSeconds = (estimates: Estimates, guessMs = GUESS_MS) => estimates.taskTimeMs(guessMs) / 1000;

describe("task time", () => {
  test("is the guess until something has run", () => {
    expect(taskSeconds(watch(60, () => ({ ready: 9, completed: 0 })))).toBe(30);
  });

  test("is at most the time between readings, where tasks end without being seen in flight", () => {
    const estimates = watch(60, (at) => ({ published: at, completed: at }));
    expect([taskSeconds(estimates), taskSeconds(estimates, 200)]).toEqual([5, 0.2]);
  });

  test.each([1000, GUESS_MS, 3_600_000])("is learned from a guess of %i ms", (guessMs) => {
    expect(Math.abs(taskSeconds(watch(1200, steady), guessMs) - 20)).toBeLessThan(1);
  });

  test("shows a pool to be slow before its first task has ended", () => {
    const estimates = watch(600, () => ({ ready: 99, inFlight: 24, completed: 0 }));
    expect(taskSeconds(estimates)).toBeGreaterThan(600);
    expect(taskSeconds(estimates)).toBeLessThan(1500);
  });

  test("follows a change", () => {
    const estimates = watch(1200, steady);
    watch(3600, (at) => ({ ready: 99, inFlight: 10, completed: 600 + (at - 1200) * 2 }), { estimates, from: 1205 });
    expect(taskSeconds(estimates)).toBeCloseTo(5, 1);
  });

  test.each([
    ["counters that reset", (at) => ({ ...steady(at), completed: (at % 300) / 2 })],
    ["no completion counter", (at) => ({ ...steady(at), completed: undefined })],
    ["no counters at all", (at) => ({ ...steady(at), completed: undefined, published: undefined })],
  ])("is learned with %s", (_, figuresAt) => {
    expect(Math.abs(taskSeconds(watch(1200, figuresAt)) - 20)).toBeLessThan(1);
  });

  test("survives a restart", () => {
    expect(Math.abs(taskSeconds(new Estimates(watch(1200, steady).toStored())) - 20)).toBeLessThan(1);
  });
});

describe("rates", () => {
  test("a stream is a publish rate", () => {
    expect(watch(600, (at) => ({ published: 2 * at, completed: 2 * at })).publishRate).toBeCloseTo(2);
  });

  test("a batch dropped at once is not, at any time", () => {
    const estimates = new Estimates();
    for (let from = 0; from < 900; from += 5) {
      watch(0, (at) => ({ published: at < 40 ? 0 : 1e6, completed: 0 }), { estimates, from });
      expect(estimates.publishRate).toBe(0);
    }
  });

  test("a batch on top of a stream leaves the stream's rate about as it is", () => {
    const { publishRate } = watch(600, (at) => ({ published: 2 * at + (at < 500 ? 0 : 1e6), completed: 0 }));
    expect(publishRate).toBeGreaterThanOrEqual(2);
    expect(publishRate).toBeLessThan(2.5);
  });

  test("the consume rate is the completions a second", () => {
    expect(watch(600, steady).consumeRate).toBeCloseTo(0.5);
  });
});

test("the peak lasts for the observed window", () => {
  const windowSeconds = DEFAULT_SCALER_SETTINGS.observeWindowMs / 1000;
  const burst = (at: number) => ({ ready: at === 0 ? 20 : 0, inFlight: 10 });
  expect(watch(windowSeconds, burst).peak).toBe(30);
  expect(watch(windowSeconds + 5, burst).peak).toBe(10);
});

test("tasks are uneven when those in flight are older than a whole task usually gets", () => {
  const withAges = (ageMs: (at: number) => number) => (at: number) => ({
    ...steady(at),
    activity: new Map(
      Array.from({ length: 10 }, (_, n) => [`w${n}`, { tasks: 1, busyForMs: n === 0 ? ageMs(at) : 10_000 }]),
    ),
  });
  expect(
    watch(
      1200,
      withAges(() => 10_000),
    ).isUneven,
  ).toBe(false);
  expect(
    watch(
      1200,
      withAges((at) => at * 1000),
    ).isUneven,
  ).toBe(true);
});
