import { describe, expect, it, onTestFinished } from "vitest";
import { recordedJobs } from "../../simulator/record/other-jobs.js";
import { openJournal } from "../../src/journal/journal.js";
import { OtherJobsWriter } from "../../src/journal/other-jobs.js";
import { entriesSince, queryJournal } from "../../src/journal/query.js";

const cores = (cpu: number) => ({ cpu, memoryMb: 1024 * cpu, gpu: 0 });
const RESTART = "restart";

/** Each reading is the instances that wait and the cores that other jobs hold on the one node, a second apart. */
async function followed(...readings: ([waiting: number, foreignCpu: number] | typeof RESTART)[]) {
  const journal = openJournal(undefined, () => {});
  onTestFinished(() => journal.close());
  let writer = new OtherJobsWriter(journal.otherJobs);
  for (const [second, reading] of readings.entries()) {
    if (reading === RESTART) {
      writer = new OtherJobsWriter(journal.otherJobs);
      continue;
    }
    const [count, cpu] = reading;
    const node = { id: "n", capacity: cores(16), foreign: cores(cpu), labels: {}, eligible: true, draining: false };
    const blocked = count > 0 ? [{ name: "api", shape: cores(4), count, priority: 50, isService: true }] : [];
    writer.observe({ atMs: 1000 * second, nodes: [node], blocked });
  }
  const { instances, notes } = await recordedJobs(
    entriesSince(async (query) => queryJournal(journal, query), "otherJobs", 0),
  );
  const times = instances.map((one) => [one.blockedAtMs, one.placed?.atMs, one.endedAtMs].map((ms) => ms && ms / 1000));
  return { times, notes };
}

describe("a blocked job in the history", () => {
  it("is placed once, whether the cluster shows that first on the node or in its list", async () => {
    const once = { times: [[1, 3, undefined]], notes: [] };
    expect(await followed([0, 1], [1, 1], [1, 5], [0, 5], [0, 5])).toEqual(once);
    expect(await followed([0, 1], [1, 1], [0, 1], [0, 5], [0, 5])).toEqual(once);
  });

  it("has its instances placed and ended one by one, across a restart", async () => {
    const { times } = await followed([0, 0], [2, 0], [1, 4], [0, 8], RESTART, [0, 8], [0, 4], [0, 0]);
    expect(times).toEqual([
      [1, 2, 7],
      [1, 3, 6],
    ]);
  });

  it("is left out with a note if it was withdrawn, and kept with one if it still waits", async () => {
    expect(await followed([2, 0], [1, 0], [1, 0])).toEqual({
      times: [[0, undefined, undefined]],
      notes: [expect.stringMatching(/^Left out: 1 instance/), expect.stringMatching(/^Still waiting.*1 instance/)],
    });
  });
});
