import { expect, test } from "vitest";
import { cores, filled, MINUTE, SECOND } from "./rig.js";

/** A full cluster that lists `jobs` as blocked, and never places them. */
async function withBlocked(settings = {}) {
  const jobs = [];
  const adapt = (parts) => {
    const read = async (...args) => ({ ...(await parts.cluster.read(...args)), blocked: jobs, workerPriority: 50 });
    const cluster = new Proxy(parts.cluster, { get: (real, key) => (key === "read" ? read : real[key]?.bind(real)) });
    return { ...parts, cluster };
  };
  const rig = await filled({ adapt, settings }, 20 * SECOND);
  const block = (fields = {}) =>
    jobs.push({ name: "api", shape: cores(2), count: 1, priority: 90, isService: true, ...fields });
  return { rig, block, jobs };
}

test("room that a job does not take is taken back, and offered again only after a growing pause", async () => {
  const { rig, block } = await withBlocked();
  block();
  await rig.until(() => rig.count("a") === 2, 40 * SECOND);
  expect(rig.warnings).toBe("api, another owner's job, waits for room for 1 × 2 cpu, 2 GB. Our workers give way to it");
  expect(await rig.until(() => rig.count("a") === 4, 2 * MINUTE)).toBeGreaterThanOrEqual(MINUTE);
  expect(rig.warnings).toMatch(/We give way again in .*, since it did not take the room made for it/);
  const first = await rig.until(() => rig.sent("pill").length > 2);
  await rig.until(() => rig.count("a") === 2);
  await rig.until(() => rig.count("a") === 4);
  expect(await rig.until(() => rig.sent("pill").length > 4)).toBeGreaterThan(1.8 * first);
  expect(rig.sent("kill")).toEqual([]);
});

test.each([
  [{ priority: 10 }, {}, "its priority of 10 is below our workers'"],
  [{}, { yieldTo: "none" }, "cluster.yield-to is none"],
  [{ shape: cores(5) }, {}, "no node that it may use has the room"],
])("a job %o that gets no room is warned of all the same", async (job, settings, cause) => {
  const { rig, block, jobs } = await withBlocked(settings);
  block(job);
  await rig.run(2 * MINUTE);
  expect(rig.warnings).toContain(cause);
  expect(rig.sent("pill")).toEqual([]);
  jobs.pop();
  await rig.run(10 * SECOND);
  expect(rig.warnings).toBe("");
});
