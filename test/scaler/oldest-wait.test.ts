import fc from "fast-check";
import { expect, test } from "vitest";
import { OldestWait } from "../../src/scaler/estimates/oldest-wait.js";

test("the estimate follows a queue that is served in order, to within a reading and a few percent", () => {
  const steps = fc.array(fc.record({ came: fc.nat(20), served: fc.nat(18) }), {
    minLength: 1,
    maxLength: 500,
    size: "max",
  });
  const property = fc.property(steps, (readings) => {
    const estimate = new OldestWait();
    const queue = [];
    let longestMs = 0;
    for (const [index, { came, served }] of readings.entries()) {
      const nowMs = 5000 * (index + 1);
      queue.push(...Array(came).fill(nowMs - 2500));
      queue.splice(0, served);
      estimate.observe(queue.length, came, nowMs - 5000, nowMs);
      const trueMs = nowMs - (queue[0] ?? nowMs);
      longestMs = Math.max(longestMs, trueMs);
      expect(Math.abs(estimate.ageMs(nowMs) - trueMs)).toBeLessThanOrEqual(5000 + 0.04 * longestMs);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
