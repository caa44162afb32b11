import { join } from "node:path";
import Database from "libsql";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openJournal } from "../../src/journal/journal.js";
import { charts } from "../../src/server/chart-data.js";
import { tempFolder } from "../support/files.js";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const NOW_MS = Date.UTC(2030, 0, 20, 12, 17, 30);

const sample = (name: string, workers: number, ready: number | null = 100 * workers) => ({
  ...{ name, ready, inFlight: 0, workers, starting: 0, target: workers },
  ...{ publishRate: 0, consumeRate: workers / 10, taskTimeMs: 10_000, startupMs: 1000 },
});

function open(stateDir?: string) {
  vi.setSystemTime(NOW_MS);
  const journal = openJournal(stateDir, () => {});
  onTestFinished(() => {
    journal.close();
    vi.useRealTimers();
  });
  return journal;
}

const total = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0);

describe("the charts", () => {
  it("keep every burst's peak and work over a week, also from a journal that has only samples", async () => {
    const stateDir = tempFolder();
    const old = open(stateDir);
    for (let atMs = NOW_MS - 7 * DAY; atMs <= NOW_MS; atMs += 2 * MINUTE) {
      const sinceBurstMs = (atMs - 2 * HOUR) % DAY;
      old.samples.append(atMs, [sample("nightly", sinceBurstMs < 6 * MINUTE ? 40 : 0)]);
    }
    const file = new Database(join(stateDir, "journal.db"));
    for (const step of ["1m", "5m", "30m"]) file.exec(`DROP TABLE summaries_${step}`);
    file.close();

    const { summaries } = open(stateDir);
    for (const [spanMs, bursts] of [
      [7 * DAY, 7],
      [DAY, 1],
    ]) {
      const { pools, stepMs, timesS } = await charts(summaries, spanMs, 2 * MINUTE);
      expect(timesS.length).toBeLessThanOrEqual(361);
      const rises = pools[0].ready.filter((ready, at) => ready > 0 && !pools[0].ready[at - 1]);
      expect(rises).toEqual(Array(bursts).fill(4000));
      expect((total(pools[0].meanWorkers) * stepMs) / (bursts * 40 * 6 * MINUTE)).toBeCloseTo(1, 0);
      expect(Math.max(...pools[0].workers)).toBe(40);
    }
  });

  it("give the peak of the sum where pools trade the cluster, and end with the newest sample", async () => {
    const { samples, summaries } = open();
    for (let atMs = NOW_MS - 3 * HOUR, turn = 0; atMs < NOW_MS; atMs += 30_000, turn = 1 - turn) {
      samples.append(atMs, [sample("a", 8 * turn), sample("b", 8 * (1 - turn))]);
    }
    samples.append(NOW_MS, [sample("a", 8, 7777), sample("b", 0)]);
    const { pools, peakWorkers, stepMs } = await charts(summaries, DAY, 30_000);
    expect([stepMs, ...new Set(peakWorkers)]).toEqual([MINUTE, 8]);
    expect(pools.map((pool) => pool.meanWorkers[5])).toEqual([4, 4]);
    expect(pools[0].ready.at(-1)).toBe(7777);
  });

  it("count no sample twice across a restart, and draw what is unknown as a gap", async () => {
    const stateDir = tempFolder();
    const startMs = NOW_MS - 2 * HOUR - 30_000;
    const before = open(stateDir);
    before.samples.append(startMs, [sample("a", 2, null)]);
    before.summaries.catchUp();
    const { samples, summaries } = open(stateDir);
    samples.append(startMs + 5000, [sample("a", 4, null)]);
    samples.append(NOW_MS, [sample("a", 1)]);
    expect((await charts(summaries, DAY, 5000)).pools).toMatchObject([
      { meanWorkers: [3, null, 1], ready: [null, null, 100] },
    ]);
  });
});
