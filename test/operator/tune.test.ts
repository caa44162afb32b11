import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runScenario } from "../../simulator/run.js";
import { poolwright } from "../../simulator/strategies/poolwright.js";
import type { Score, Trial } from "../../simulator/tune/trial.js";
import { provenGain, tune } from "../../simulator/tune/tune.js";
import { loadSettings } from "../../src/config/settings/settings.js";
import { runCli } from "../support/cli.js";
import { tempFolder } from "../support/files.js";
import { scenarioFrom } from "./simulated-daemon.js";

const LONE_BATCH = {
  nodes: [{ name: "n", count: 2, cpu: 4, memory: "8GB" }],
  pools: { a: { cpu: 1, memory: "1GB", startup: "5s" }, b: { cpu: 2, memory: "1GB", startup: "5s" } },
  load: [{ pool: "a", at: "0s", tasks: 100, duration: "20s", cv: 0.3 }],
};
const POORLY_SET = {
  ...LONE_BATCH,
  load: [...LONE_BATCH.load, { pool: "b", at: "30s", tasks: 40, duration: "20s", cv: 0.3 }],
  settings: { "scaling.interval": "4m", "scaling.scale-after": "10m", "scaling.grow-early": "false" },
};

function tuneByCommand(content: object, ...args: string[]) {
  return runCli(["tune", join(tempFolder({ "s.yml": JSON.stringify(content) }), "s.yml"), ...args]);
}

describe("poolwright tune", () => {
  it("prints a .properties change that gains at least 10% on poor settings, on a seed it never saw", async () => {
    const { code, stdout } = await tuneByCommand(POORLY_SET, "--threads", "2");
    expect(code).toBe(0);
    expect(Number(/makespan falls by ([\d.]+)%/.exec(stdout)?.[1])).toBeGreaterThan(10);
    const { origin } = loadSettings({ file: join(tempFolder({ "t.properties": stdout }), "t.properties") });
    const settings = Object.fromEntries(origin.assignments.map(({ name, text }) => [name, text]));
    const before = await runScenario(scenarioFrom(POORLY_SET, { seed: 99 }), poolwright);
    const after = await runScenario(scenarioFrom(POORLY_SET, { seed: 99, settings }), poolwright);
    expect(after.makespan).toBeLessThan(0.9 * before.makespan);
  });

  it("claims nothing where nothing can be gained", async () => {
    const { code, stdout } = await tuneByCommand(LONE_BATCH, "--threads", "1");
    expect(code).toBe(0);
    expect(stdout).toMatch(/^# The defaults are as good.*\n$/);
  });

  it("refuses a bad scenario with its line", async () => {
    expect(await tuneByCommand({ ...LONE_BATCH, nodez: [] })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("s.yml:1"),
    });
  });
});

describe("the search", () => {
  const USUAL = { makespan: 1000, meanWait: 100, starts: 10, lostWork: 0 };
  /** Only `scale-after=30s` makes a difference. */
  const tuneWhere = (score: (trial: Trial) => Partial<Score> | null, content: object = LONE_BATCH) =>
    tune(scenarioFrom(content), async (trial) => {
      const changed = trial.settings["scaling.scale-after"] === "30s" ? score(trial) : {};
      return changed && { ...USUAL, ...changed };
    });

  it("proposes only the change that counts", async () => {
    const { changes, gain, objective } = await tuneWhere(() => ({ makespan: 800 }));
    expect({ changes, gain, objective }).toEqual({
      changes: { "scaling.scale-after": "30s" },
      gain: 0.2,
      objective: "makespan",
    });
  });

  it.for([
    ["was luck with the seeds of the search", ({ seed }: Trial) => ({ makespan: seed <= 2 ? 800 : 1000 })],
    ["is bought with lost work", () => ({ makespan: 800, lostWork: 0.05 })],
    ["is bought with flapping", () => ({ makespan: 800, starts: 100 })],
    ["is bought with long waits", () => ({ makespan: 800, meanWait: 200 })],
    ["comes with a run that never ends", ({ seed }: Trial) => (seed === 5 ? null : { makespan: 800 })],
  ] as const)("claims no gain that %s", async ([, score]) => {
    expect(await tuneWhere(score)).toMatchObject({ changes: {}, gain: 0, after: USUAL });
  });

  it("goes back to the defaults where poor settings harm only the waits", async () => {
    const poor = scenarioFrom({ ...LONE_BATCH, settings: { "scaling.interval": "1m" } });
    const tuning = await tune(poor, async ({ settings }) => ({
      ...USUAL,
      meanWait: settings["scaling.interval"] ? 75 : 100,
    }));
    expect(tuning).toMatchObject({ objective: "mean-wait", gain: 0.25, changes: { "scaling.interval": "5s" } });
  });

  it("judges a stream by its waits", async () => {
    const load = [{ pool: "a", from: "0s", until: "950s", rate: 0.2, duration: "20s" }];
    expect(await tuneWhere(() => ({ meanWait: 50 }), { ...LONE_BATCH, load })).toMatchObject({
      objective: "mean-wait",
      gain: 0.5,
    });
  });

  it("takes a gain that is small, or within the seeds' scatter, for none", () => {
    const before = [1000, 1000, 1000, 1000, 1000];
    expect(provenGain(before, [990, 990, 990, 990, 990])).toBe(0);
    expect(provenGain(before, [700, 1150, 800, 1100, 1000])).toBe(0);
    expect(provenGain(before, [940, 960, 950, 930, 970])).toBe(0.05);
  });
});
