import { expect, test } from "vitest";
import { loadSettings } from "../../src/config/settings/settings.js";
import { snapshotForm } from "../../src/config/snapshots/form.js";
import { snapshotFromForm } from "../../src/config/snapshots/reader.js";
import { targetsRuledOut } from "../../src/planner/policy/promises.js";

test("a team's limits come from flags and variables, whatever the letter case", () => {
  const env = { POOLWRIGHT_TEAMS_DATA_SCIENCE_MAX: "80%" };
  const { teams } = loadSettings({ env, set: ["teams.Data-Science.share=25%", "teams.web.share=75 %"] }).scaler;
  expect(teams).toEqual([
    { name: "data-science", share: 0.25, max: 0.8 },
    { name: "web", share: 0.75, max: Number.POSITIVE_INFINITY },
  ]);
});

test.each([
  [["teams.a.share=60%", "teams.b.share=50%"], /shares to 110%, which is more than the cluster: a 60%, b 50%/],
  [["teams.a.share=60%", "teams.a.max=50%"], /teams.a.share.* is above teams.a.max/],
  [["teams.a.share=0.5"], /needs a unit/],
  [["teams.a.shares=5%"], /teams.NAME.share/],
])("%j is refused", (set, message) => {
  expect(() => loadSettings({ set })).toThrow(message);
});

test("a snapshot keeps targets, teams and blocked jobs", () => {
  const form = {
    nodes: [{ id: "n", cpu: 8, memory: "8GB" }],
    pools: [
      { name: "a", cpu: 1, memory: "1GB", maxWait: "10s", spare: 2, team: "web", oldestWait: "3s", reaction: "40s" },
    ],
    blocked: [{ name: "api", cpu: 2, memory: "1GB", count: 2, allowedNodes: ["n"] }],
    settings: { "teams.web.share": "33.3%", "teams.web.max": "90%", "scaling.consolidate": "true" },
  };
  const snapshot = snapshotFromForm(form, "the test");
  expect(snapshot.pools[0]).toMatchObject({ maxWaitMs: 10_000, spare: 2, team: "web", oldestWaitMs: 3000 });
  expect(snapshotFromForm(JSON.parse(JSON.stringify(snapshotForm(snapshot))), "the test")).toEqual(snapshot);
});

test("check warns of a target that a cold pool cannot meet, unless workers are kept warm", () => {
  const pool = { name: "a", maxWaitMs: 20_000, startupMs: 16_000, min: 0 };
  expect(targetsRuledOut([pool], 5000)).toEqual([expect.stringMatching(/maxWait of 20s is shorter than its start-up/)]);
  expect(
    targetsRuledOut(
      [
        { ...pool, spare: 1 },
        { ...pool, startupMs: 15_000 },
      ],
      5000,
    ),
  ).toEqual([]);
});
