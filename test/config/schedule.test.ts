import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { TimeZone } from "../../src/config/parsing/time-zone.js";
import { PoolsFolder } from "../../src/config/pools/pools-folder.js";
import { isOpen, Schedule } from "../../src/config/pools/schedule.js";
import { loadSettings } from "../../src/config/settings/settings.js";
import { ScheduledBatches } from "../../src/daemon/scheduled-batches.js";
import { InputError } from "../../src/model/problems.js";
import { tempFolder, writeFiles } from "../support/files.js";

const POOL = "command: [true]\ncpu: 1\nmemory: 1GB\ntimezone: Europe/Prague\n";
const STEP_MS = 5 * 60_000;
// In 2026 Prague's clocks go from 02:00 to 03:00 on 29 March, and from 03:00 to 02:00 on 25 October, both at 01:00 UTC.
const SPRING = ["2026-03-28T22:00Z", "2026-03-29T06:00Z"];
const AUTUMN = ["2026-10-24T22:00Z", "2026-10-25T06:00Z"];

function steps([from, until]: string[]) {
  const count = (Date.parse(until) - Date.parse(from)) / STEP_MS;
  return Array.from({ length: count }, (_, step) => Date.parse(from) + step * STEP_MS);
}

const utc = (atMs: number) => new Date(atMs).toISOString().slice(11, 16);

function poolWith(text: string) {
  const folder = tempFolder({ "a/worker.yml": POOL + text });
  return { folder, pools: new PoolsFolder(loadSettings({ set: [`pools.dir=${folder}`] })) };
}

describe("a window", () => {
  it.each([
    ["Mon-Fri 06:30", "22:10"],
    ["30 6 * * 1-5", "10 22 * * *"],
  ])(
    "that opens at %s and closes at %s stays closed over the weekend, also for a daemon that starts then",
    async (open, close) => {
      const minAt = async (time: string) => {
        const { pools } = poolWith(`windows: [{ open: "${open}", close: "${close}", min: 5 }]`);
        return (await pools.read(Date.parse(`2026-01-${time}+01:00`)))[0].spec?.min;
      };
      const times = ["09T22:09:59", "09T22:10", "10T12:00", "11T12:00", "12T06:29:59", "12T06:30"];
      expect(await Promise.all(times.map(minAt))).toEqual([5, 0, 0, 0, 0, 5]);
    },
  );

  it("changes sizes by the one time that it is given, and never the revisions", async () => {
    const { pools } = poolWith(`max: 9\nfallback: 4\nwindows:
      - { open: "08:00", close: "18:00", min: 6, weight: 3 }
      - { open: "12:00", close: "13:00", timezone: UTC, max: 2 }`);
    const at = async (time: string) => (await pools.read(Date.parse(`2026-01-09T${time}Z`)))[0].spec;
    const usual = await at("06:59:59.999");
    expect(usual).toMatchObject({ min: 0, max: 9, weight: 1 });
    expect(await at("07:00")).toEqual({ ...usual, min: 6, weight: 3 });
    expect(await at("12:30")).toEqual({ ...usual, min: 2, max: 2, fallback: 2, weight: 3 });
  });

  it.each([
    ["02:30", "06:00", SPRING, ["01:00", "04:00"]],
    ["01:30", "02:30", SPRING, ["00:30", "01:00"]],
    ["02:10", "02:40", SPRING, ["01:10", "01:40"]],
    ["02:30", "03:00", SPRING, ["01:30", "02:00"]],
    ["02:30", "03:15", SPRING, ["01:00", "01:15"]],
    ["02:10", "02:40", AUTUMN, ["00:10", "00:40"]],
    ["02:30", "04:00", AUTUMN, ["00:30", "03:00"]],
    ["01:00", "02:30", AUTUMN, ["23:00", "00:30"]],
  ])("from %s to %s opens and closes once in the night of %j", (open, close, night, expected) => {
    const span = { open: new Schedule(open), close: new Schedule(close), zone: new TimeZone("Europe/Prague") };
    expect(
      steps(night)
        .filter((atMs) => isOpen(span, atMs) !== isOpen(span, atMs - STEP_MS))
        .map(utc),
    ).toEqual(expected);
  });

  it.each([
    ['{ open: "06:30", close: "30 6 * * *", min: 1 }', "windows[0]: is empty"],
    ['{ open: "Mon 06:30", close: "06:30", min: 1 }', "windows[0]: is empty"],
    ['{ open: "06:30", close: "07:00" }', "needs a min, max or weight"],
    ['{ open: "06:30", close: "07:00", min: 3, max: 2 }', "above max"],
    ['{ open: "25:00", close: "07:00", min: 1 }', "its hour, 25"],
    ['{ open: "0 0 30 2 *", close: "07:00", min: 1 }', "its dayOfMonth, 30"],
    ['{ open: "1-999999999 * * * *", close: "07:00", min: 1 }', "is not a time"],
    ['{ open: "06:30", close: "07:00", min: 1, timezone: Europe/Prag }', 'did you mean "Europe/Prague"?'],
  ])("%s is refused", async (window, cause) => {
    const [{ excluded }] = await poolWith(`windows: [${window}]`).pools.read(0);
    expect(excluded).toContain(cause);
  });
});

describe("a schedule", () => {
  it.each([
    ["0 2 L * *", "2026-02-28T02:00Z"],
    ["0 2 29 2 *", "2024-02-29T02:00Z"],
    ["Sat, Sun 23:15", "2026-03-08T23:15Z"],
    ["Fri-Mon 23:15", "2026-03-09T23:15Z"],
    ["24:00", "2026-03-10T00:00Z"],
    ["*/20 * * * * *", "2026-03-10T12:00:40Z"],
  ])("%s knows when it last came", (text, last) => {
    expect(new Schedule(text).lastWallMs(Date.parse("2026-03-10T12:00:59Z"))).toBe(Date.parse(last));
  });

  it("is any text's meaning, or an InputError", () => {
    const field = fc.string({ unit: fc.constantFrom(..."*****0123,-/LW#?:", "Mon"), minLength: 1, maxLength: 4 });
    const fields = fc.array(fc.oneof({ arbitrary: fc.constant("*"), weight: 3 }, field), {
      minLength: 4,
      maxLength: 6,
    });
    const nowMs = Date.parse("2026-03-10T12:00Z");
    const property = fc.property(fields, (parts) => {
      let schedule: Schedule;
      try {
        schedule = new Schedule(parts.join(" "));
      } catch (error) {
        return error instanceof InputError;
      }
      return schedule.lastWallMs(nowMs) <= nowMs;
    });
    fc.assert(property, { seed: 5, numRuns: 500 });
  });
});

describe("a scheduled batch", () => {
  async function setUp(at: string) {
    const { folder, pools } = poolWith(`batches: [{ name: nightly, at: "${at}", input: in.txt }]`);
    await pools.read(0);
    const stateDir = tempFolder();
    const seen = { submitted: [] as string[], warnings: [] as string[], fails: false };
    /** Each call is a daemon that has just started. */
    async function restart() {
      const batches = new ScheduledBatches({
        stateDir,
        warn: (message) => seen.warnings.push(message),
        async submit({ batch, dueAtMs }) {
          if (seen.fails) throw new Error("no input");
          expect(batch.input).toBe(join(folder, "a/in.txt"));
          seen.submitted.push(utc(dueAtMs));
        },
      });
      await batches.load();
      return (time: number | string, leads = true) =>
        batches.advance(pools, { nowMs: new Date(time).getTime(), leads, retentionMs: Infinity });
    }
    return { seen, restart, stateDir };
  }

  it.each([
    ["02:30", SPRING, ["01:00"]],
    ["30 2,3 * * *", SPRING, ["01:00", "01:30"]],
    ["02:30", AUTUMN, ["00:30"]],
    ["30 * * * *", SPRING, ["22:30", "23:30", "00:30", "01:30", "02:30", "03:30", "04:30", "05:30"]],
    ["30 * * * *", AUTUMN, ["22:30", "23:30", "00:30", "01:30", "02:30", "03:30", "04:30", "05:30"]],
  ])(
    "at %s is neither skipped nor repeated in the night of %j, however often the daemon restarts",
    async (at, night, times) => {
      const { seen, restart } = await setUp(at);
      for (const atMs of steps(night)) await (await restart())(atMs);
      expect(seen.submitted).toEqual(times);
    },
  );

  it("is made up after an outage or a failure, but not by a standby, nor days late", async () => {
    const { seen, restart } = await setUp("Fri 02:00");
    await (await restart())("2026-01-08T12:00Z");
    const advance = await restart();
    await advance("2026-01-09T05:00Z", false);
    seen.fails = true;
    await advance("2026-01-09T05:01Z");
    await advance("2026-01-09T05:02Z");
    expect(seen).toMatchObject({ submitted: [], warnings: [expect.stringContaining("no input")] });
    seen.fails = false;
    await advance("2026-01-09T05:03Z");
    await advance("2026-01-19T05:00Z");
    expect(seen.submitted).toEqual(["01:00"]);
    expect(seen.warnings[1]).toContain("too late");
  });

  it("goes on without a damaged record, and refuses a newer one", async () => {
    const { seen, restart, stateDir } = await setUp("02:00");
    writeFiles(stateDir, { "schedules.json": "{" });
    await restart();
    expect(seen.warnings).toEqual([expect.stringContaining("damaged")]);
    writeFiles(stateDir, { "schedules.json": '{"version":2}' });
    await expect(restart()).rejects.toThrow("newer version");
  });
});
