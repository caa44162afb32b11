import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { CLI, startCli } from "../support/cli.js";
import { startDaemon } from "../support/daemon.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { waitFor } from "../support/wait.js";
import { linesOf, numberedLines, signal } from "./support.js";

const pool = (script: string, folder: string, max: number) => ({
  command: [process.execPath, CLI, "worker", "--", "sh", "-c", script, folder],
  ...{ cpu: 0.1, memory: 16, startup: "100ms", max },
});

it("gives a clean run's output through a killed worker, a frozen one that reports late, and a killed master", async () => {
  const cwd = tempFolder({ in: numberedLines(12) });
  // The first attempts at packages 2, 4 and 9 name their worker, and wait for a file.
  const script = `case $POOLWRIGHT_TASK_ID.$POOLWRIGHT_ATTEMPT in 2.1|4.1|9.1)
      echo $PPID > "$0/worker-$POOLWRIGHT_TASK_ID"; until [ -e "$0/go-$POOLWRIGHT_TASK_ID" ]; do sleep 0.05; done;; esac
    tr a-z A-Z`;
  const settings = { "tasks.heartbeat-interval": "200ms", "tasks.max-attempts": 10, "scaling.observe-window": "1h" };
  let daemon = await startDaemon({ settings, pools: { upper: { ...pool(script, cwd, 3), min: 3 } } });
  const flags = ["--pool", "upper", "--name", "night", "--input", "in", "--package-size", "1", "--output", "out"];
  const submit = startCli(["batch", "submit", ...flags, "--config", daemon.config], { cwd });
  const workerOf = (number: number) => waitFor(`package ${number}`, () => linesOf(cwd, `worker-${number}`)[0]);
  const status = () => daemon.get("/v1/batches/night");

  signal(await workerOf(2), "SIGKILL");
  const frozen = await workerOf(4);
  onTestFinished(() => signal(frozen, "SIGCONT"));
  signal(frozen, "SIGSTOP");
  writeFiles(cwd, { "go-4": "" });
  await workerOf(9);
  await waitFor("all but package 9", async () => (await status()).done >= 11);
  signal(frozen, "SIGCONT");

  await daemon.stop("SIGKILL");
  writeFiles(cwd, { "go-9": "" });
  daemon = await startDaemon(daemon);
  expect(await submit.exited, submit.output.stderr).toBe(0);
  expect(readFileSync(join(cwd, "out"), "utf8")).toBe(numberedLines(12).toUpperCase());
  expect(await status()).toMatchObject({ id: submit.output.stdout.trim(), done: 12, failed: 0 });
});

it("submits stages, and shows, retries, fetches and cancels them", async () => {
  const cwd = tempFolder();
  const double = `[ $POOLWRIGHT_TASK_ID != 2 -o -e "$0/mended" ] || { echo no tariff >&2; exit 1; }; awk '{ print 2 * $1 }'`;
  const pools = {
    double: pool(double, cwd, 1),
    sum: pool("awk '{ s += $1 } END { print s }'", cwd, 1),
    never: pool("", cwd, 0),
  };
  const daemon = await startDaemon({ pools });
  const batch = (...args: string[]) => daemon.cli(["batch", ...args]);
  const out = join(cwd, "out");

  await batch(
    "submit",
    "--pool",
    "double",
    "--name",
    "twice",
    "--range",
    "1..100",
    "--package-size",
    "25",
    "--set",
    "tasks.max-attempts=1",
  );
  expect(
    await batch("submit", "--pool", "sum", "--name", "total", "--after", "twice", "--all-at-once", "--output", out),
  ).toMatchObject({ code: 1 });
  expect(existsSync(out)).toBe(false);
  expect((await batch("status", "twice")).stdout).toContain(
    "package 2 failed: the command exited with code 1\n    no tariff",
  );
  expect(await batch("results", "twice")).toMatchObject({ code: 1, stdout: "" });
  writeFiles(cwd, { mended: "" });
  expect(await batch("retry", "total", "--output", "-")).toMatchObject({ code: 0, stdout: "10100\n" });

  const { stdout: id } = await batch("submit", "--pool", "never", "--range", "1..1", "--finish-by", "2h");
  await batch("cancel", id.trim());
  const listed = JSON.parse((await batch("status", "--json")).stdout);
  expect(listed).toMatchObject([
    { state: "cancelled", finishByMs: expect.any(Number) },
    { state: "done" },
    { state: "done" },
  ]);
});
