import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { POOL_OPTIONS, poolKeyHelp } from "../../src/clusters/pool-keys.js";
import { CLUSTERS } from "../../src/clusters/registry.js";
import { readWorkerFile } from "../../src/config/pools/worker-file.js";
import { loadSettings } from "../../src/config/settings/settings.js";
import { SETTING_BY_NAME } from "../../src/config/settings/table.js";
import { clusterAbility } from "../../src/daemon/cluster.js";
import { expectTableInDocs } from "../support/docs.js";
import { ROOT, tempFolder } from "../support/files.js";

const backends = Object.entries(CLUSTERS);

function readPool(text: string, set = []) {
  return readWorkerFile(join(tempFolder({ "p/worker.yml": text }), "p/worker.yml"), loadSettings({ set }));
}

it.each(backends)("%s declares what its adapter does, and shares keys only as they are", async (type, backend) => {
  expect("openLeadership" in (await backend.loadAdapter())).toBe(backend.holdsLeadership ?? false);
  for (const [key, { parse, default: usual }] of Object.entries(backend.settings)) {
    expect([key, parse, usual]).toEqual([key, SETTING_BY_NAME.get(key).parse, SETTING_BY_NAME.get(key).default]);
  }
  expect(readPool(`${backend.starterLaunch}cpu: 1\nmemory: 1GB`).spec.command).toContain("worker");
  expect(readFileSync(join(ROOT, `docs/${type}.md`), "utf8")).toMatch(/^# /);
});

it("documents the keys of worker.yml that depend on the cluster", () => {
  const shared = new Set(backends.flatMap(([, { poolKeys }]) => Object.keys(poolKeys)));
  const rows = [
    ...[...shared].map((key) => [key, poolKeyHelp(key)]),
    ...Object.entries(POOL_OPTIONS).map(([key, { help }]) => [key, help]),
  ];
  const cells = rows.map(([key, help]) => [`\`${key}\``, help]);
  return expectTableInDocs("pools.md", ["key", "meaning on each cluster"], cells);
});

it("warns of a pool's key that the chosen cluster ignores, with its line", () => {
  const text = "command: [w]\ncpu: 1\nmemory: 1GB\ndriver: exec";
  expect(readPool(text).warnings).toEqual([expect.stringMatching(/worker.yml:4: driver: is ignored, .* is local$/)]);
  expect(readPool(text, ["cluster.type=nomad"]).warnings).toEqual([]);
});

it("warns of a task time that no task may reach", () => {
  const text = "command: [w]\ncpu: 1\nmemory: 1GB\ntaskTime: 13h";
  expect(readPool(text).warnings).toEqual([
    expect.stringMatching(/:4: taskTime: is longer than tasks.max-duration, 12h/),
  ]);
  expect(readPool(text, ["tasks.max-duration=1d"]).warnings).toEqual([]);
});

it("replaces workers for a key that only the cluster reads, and only on that cluster", () => {
  const revisions = (type: string) =>
    ["", "keepEntrypoint: true"].map(
      (key) => readPool(`image: i\ncpu: 1\nmemory: 1GB\n${key}`, [`cluster.type=${type}`]).spec.launchRevision,
    );
  expect([new Set(revisions("nomad")).size, new Set(revisions("local")).size]).toEqual([2, 1]);
});

it("names the clusters that can do what the chosen one cannot", async () => {
  await expect(clusterAbility(loadSettings(), "openRelease")).rejects.toThrow(/needs cluster.type=nomad.*, not local/);
});
