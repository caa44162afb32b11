import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { FailedWorkers } from "../../src/logs/failed-workers.js";
import { FailureRecorder } from "../../src/logs/failure-recorder.js";
import { tempFolder, writeFiles } from "../support/files.js";

function setUp(logs = async (id, { onOutput }) => onOutput("stderr", Buffer.from(`${id} broke\n`))) {
  const stateDir = tempFolder();
  const store = new FailedWorkers(stateDir);
  const workers = [];
  const [act, warn] = [async () => {}, vi.fn()];
  const read = async () => ({ nodes: [{ id: "uuid", name: "n1" }], workers });
  const { cluster } = new FailureRecorder({ read, pill: act, kill: act, remove: act, logs }, { store, warn });
  const end = (id, phase = "failed") => workers.push({ id, pool: "a/../b", node: "uuid", phase, detail: "code 1" });
  return { stateDir, cluster, end, warn, kept: () => store.of("a/../b") };
}

it("keeps workers that fail or exit unasked, once each, and not those that we end", async () => {
  const { cluster, end, kept } = setUp();
  await Promise.all([cluster.kill("killed"), cluster.remove("drained"), cluster.pill("done"), cluster.pill("died")]);
  for (const id of ["killed", "drained", "died", "crashed"]) end(id);
  for (const id of ["done", "quit"]) end(id, "exited");
  await cluster.read([]);
  expect((await cluster.read([])).workers[3].detail).toBe("code 1: crashed broke");
  expect((await kept()).map(({ id, node }) => `${id} on ${node}`)).toEqual([
    "died on n1",
    "crashed on n1",
    "quit on n1",
  ]);
  expect(cluster.endWorkers).toBeUndefined();
});

it("keeps the latest 20, and leaves a newer version's file alone", async () => {
  const { stateDir, cluster, end, kept, warn } = setUp();
  for (let n = 1; n <= 25; n++) end(`w${n}`);
  await cluster.read([]);
  expect([(await kept()).length, (await kept())[0].id]).toEqual([20, "w6"]);
  const [file] = readdirSync(join(stateDir, "failed-workers"));
  writeFiles(stateDir, { [`failed-workers/${file}`]: '{"version":2}' });
  end("later");
  await cluster.read([]);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("newer version"));
  await expect(kept()).rejects.toThrow("newer version");
});

it("goes on without the output of a node that does not answer", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { cluster, end, kept } = setUp(() => new Promise(() => vi.advanceTimersByTimeAsync(5000)));
  end("w");
  expect((await cluster.read([])).workers[0].detail).toBe("code 1");
  expect((await kept())[0].cause).toBe("code 1; its output is lost: there was no time to read it");
});
