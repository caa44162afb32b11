import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { listProcesses } from "../../src/clusters/local/processes.js";
import { startCli } from "../support/cli.js";
import { tempFolder } from "../support/files.js";
import { waitFor } from "../support/wait.js";

/** Each worker leads a process group, unlike the daemon's calls of `ps`. */
async function workersOf(daemonPid: number) {
  const children = (await listProcesses()).filter(({ parentPid }) => parentPid === daemonPid);
  return children.filter(({ pid, groupId }) => pid === groupId).map(({ pid }) => pid);
}

it("shows a pool filling the cluster, a second taking its share and room being made, and leaves nothing behind", async () => {
  const temporary = tempFolder();
  const { child, output, exited } = startCli(["demo"], { env: { TMPDIR: temporary } });
  await waitFor("the last scene", () => output.stdout.includes("Room was made for training"));
  expect(output.stdout).toMatch(/Dashboard: http.*images has filled the cluster.*reports has taken its share/s);
  expect(output.stdout).toMatch(/\[[IRir.]*[Tt]{4}/);
  const workers = await workersOf(child.pid);
  expect(workers.length).toBeGreaterThan(2);

  child.kill("SIGINT");
  expect([await exited, output.stderr]).toEqual([0, ""]);
  for (const pid of workers) expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  expect(readdirSync(temporary)).toEqual([]);
});

it("leaves no worker when it is killed", async () => {
  const { child } = startCli(["demo"], { env: { TMPDIR: tempFolder() } });
  await waitFor("two workers", async () => (await workersOf(child.pid)).length >= 2);
  const workers = await workersOf(child.pid);
  child.kill("SIGKILL");
  await waitFor("them to end", async () => !(await listProcesses()).some(({ pid }) => workers.includes(pid)));
});
