import { expect, it } from "vitest";
import { type configure, startDaemon } from "../support/daemon.js";
import { POSTGRES } from "../support/postgres.js";
import { sharedPostgresSchema } from "../support/shared-postgres.js";
import { waitFor } from "../support/wait.js";

const command = ["/bin/sh", "-c", "trap 'exit 0' TERM; sleep 300 & wait"];
const pools = { ocr: { command, cpu: 0.1, memory: "32MB", min: 1, max: 1 } };

async function workersOn(installation: Awaited<ReturnType<typeof configure>>) {
  return JSON.parse((await installation.cli(["snapshot"])).stdout).workers.length;
}

it.skipIf(!POSTGRES)(
  "warns a local standby of twice max, and has it drain the workers that it once started",
  async () => {
    const first = await startDaemon({ pools });
    await waitFor("its worker", () => first.logs().some(({ event }) => event === "worker-started"));
    await first.stop("SIGKILL");
    const store = await sharedPostgresSchema();
    const second = await startDaemon({ pools, settings: { "tasks.store": store } });
    await waitFor("the new leader's worker", () => second.logs().some(({ event }) => event === "worker-started"));
    expect(await workersOn(first)).toBe(1);

    const standby = await startDaemon(first, { args: ["--set", `tasks.store=${store}`] });
    await waitFor("the warning", () => standby.output.stderr.includes("up to twice a pool's max"));
    await waitFor("the first worker to end", async () => (await workersOn(first)) === 0);
    expect(await workersOn(second)).toBe(1);
  },
);

it("warns of a paused pool whose workers ended with the daemon, until it is resumed", async () => {
  const first = await startDaemon({ pools });
  await waitFor("its worker", () => first.logs().some(({ event }) => event === "worker-started"));
  await first.cli(["pause", "ocr"]);
  await first.stop();

  const second = await startDaemon(first);
  const warning = "Paused without a worker, so nothing runs until poolwright resume: ocr";
  await waitFor("the warning", async () => (await second.status()).warnings.includes(warning));
  expect(second.output.stderr).toContain(warning);
  await second.cli(["resume", "ocr"]);
  await waitFor("its end", async () => !(await second.status()).warnings.includes(warning));
});
