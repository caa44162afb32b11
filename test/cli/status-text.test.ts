import { expect, it } from "vitest";
import { statusText } from "../../src/cli/text/status.js";
import { explain } from "../../src/server/explanation.js";
import { fakeScaler, poolStatus } from "../operator/fixtures.js";

it("says in status that a pin is not met, or waits on a pause", () => {
  const pin = { workers: 9, untilMs: 60_000 };
  const pools = [poolStatus("a", { pin }), poolStatus("b", { pin, paused: true }), poolStatus("c", { pin, target: 9 })];
  expect(statusText(fakeScaler(pools).status(), 0).split("\n").slice(-3)).toEqual([
    "a is pinned to 9 for another 1m; not met, as it gets 3",
    "b is pinned to 9 for another 1m; it waits on the pause",
    "c is pinned to 9 for another 1m",
  ]);
});

it("explains no rates for a pool whose queue cannot be read", () => {
  const pool = poolStatus("a", { ready: null, inFlight: null });
  const { estimates } = explain(pool, { status: fakeScaler([pool]).status(), nowMs: 0, shape: undefined });
  expect(estimates).toContainEqual(["Rates", "unknown"]);
});
