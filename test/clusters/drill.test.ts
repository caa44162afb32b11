import { expect, it } from "vitest";
import { runDrill } from "../../src/cli/check/drill.js";
import { loadSettings } from "../../src/config/settings/settings.js";
import { snapshotFromForm } from "../../src/config/snapshots/reader.js";
import { poolSpec } from "../contracts/pool-spec.js";

it.each([
  { limit: "the pool's maxPerNode", pool: { maxPerNode: 1 }, node: {} },
  { limit: "the node's own limit", pool: {}, node: { maxWorkers: 1 } },
])("a drill starts no worker beyond $limit", async ({ pool, node }) => {
  const form = {
    nodes: [{ id: "n", cpu: 8, memory: 8192, ...node }],
    pools: [{ name: "p", cpu: 1, memory: 64, ...pool }],
    workers: [{ id: "w", pool: "p", node: "n", state: "busy" }],
  };
  const snapshot = snapshotFromForm(form, "the test");
  const spec = poolSpec("p", { command: ["true"] });
  const outcome = await runDrill({
    settings: loadSettings(),
    spec,
    snapshot,
    signal: AbortSignal.abort(),
    onProgress() {},
  });
  expect(outcome.message).toContain("no node that may take another of its workers");
});
