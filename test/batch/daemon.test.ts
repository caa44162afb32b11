import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { CLI, startCli } from "../support/cli.js";
import { startDaemon } from "../support/daemon.js";
import { ROOT, tempFolder, writeFiles } from "../support/files.js";
import { waitFor } from "../support/wait.js";
import { linesOf, numberedLines, signal } from "./support.js";

const pool = (script: string, folder: string, max: number) => ({
  command: [process.execPath, CLI, "worker", "--", "sh", "-c", script, folder],
  ...{ cpu: 0.1, memory: 16, startup: "100ms", max },
});

const SUBMIT = ["batch", "submit", "--pool", "upper", "--name", "night", "--input", "in", "--package-size", "1"];

it("gives a clean run's output through a killed worker and a killed master", async () => {
  const cwd = tempFolder({ in: numberedLines(12) });
  const script = `case $POOLWRIGHT_TASK_ID.$POOLWRIGHT_ATTEMPT in
      2.1) echo part; kill -9 $PPID; sleep 600;;
      9.1) until [ -e "$0/go" ]; do sleep 0.05; done;;
    esac; tr a-z A-Z`;
  const first = await startDaemon({ pools: { upper: pool(script, cwd, 2) } });
  const submit = startCli([...SUBMIT, "--output", "out", "--config", first.config], { cwd });
  await waitFor("all but package 9", async () => (await first.get("/v1/batches/night")).done === 11);
  await first.stop("SIGKILL");
  writeFiles(cwd, { go: "" });
  const second = await startDaemon(first);
  expect(await submit.exited, submit.output.stderr).toBe(0);
  expect(readFileSync(join(cwd, "out"), "utf8")).toBe(numberedLines(12).toUpperCase());
  expect(await second.get("/v1/batches/night")).toMatchObject({ id: submit.output.stdout.trim(), discarded: 0 });
});

it("discards the late report of a worker that was frozen past its deadline", async () => {
  const cwd = tempFolder({
    in: numberedLines(2),
    "worker.mjs": `import { writeFileSync } from "node:fs";
      import { runWorker } from ${JSON.stringify(join(ROOT, "dist/src/worker/index.js"))};
      await runWorker(({ id, attempt, payload }) => {
        if (id !== "1" || attempt > 1) return payload.toString().toUpperCase();
        writeFileSync(new URL("frozen", import.meta.url), process.pid + "\\n");
        process.kill(process.pid, "SIGSTOP");
        return "stale";
      });`,
  });
  const upper = { ...pool("", cwd, 2), min: 2, command: [process.execPath, join(cwd, "worker.mjs")] };
  const daemon = await startDaemon({ settings: { "tasks.max-attempts": 100 }, pools: { upper } });
  const submit = startCli([...SUBMIT, "--wait", "--set", "tasks.deadline=1s", "--config", daemon.config], { cwd });
  const frozen = await waitFor("a worker to freeze", () => linesOf(cwd, "frozen")[0]);
  onTestFinished(() => signal(frozen, "SIGCONT"));
  expect(await submit.exited, submit.output.stderr).toBe(0);
  signal(frozen, "SIGCONT");
  await waitFor("its report", async () => (await daemon.get("/v1/batches/night")).discarded > 0);
  expect(await (await fetch(`${daemon.url}/v1/batches/night/results`)).text()).toBe(numberedLines(2).toUpperCase());
});

it("raises a due batch's share beside another pool, and warns that it will be late", async () => {
  const cwd = tempFolder();
  const pools = { bulk: pool("sleep 0.2", cwd, 4), night: pool("sleep 0.2", cwd, 4) };
  const daemon = await startDaemon({ settings: { "cluster.local-nodes": "n1 cpu=0.4 memory=1GB" }, pools });
  const submit = (name: string, range: string, ...flags: string[]) =>
    ["batch", "submit", "--pool", name, "--range", range, "--package-size", "1"].concat(flags);
  const hasBusy = (bulk: number, night: number) => async () => {
    const { pools } = await daemon.status();
    return `${pools.map(({ workers }) => workers.busy)}` === `${[bulk, night]}`;
  };
  await daemon.cli(submit("bulk", "1..10000000"));
  await daemon.cli(submit("night", "1..10000"));
  await waitFor("the small batch to have its share of one worker", hasBusy(3, 1));

  const due = startCli(submit("night", "1..10000", "--finish-by", "5m", "--wait", "--config", daemon.config));
  await waitFor("all the workers but the other pool's last", hasBusy(1, 3));
  await waitFor("the warning", () => due.output.stderr.includes("it misses its finish-by time"));
  await daemon.cli(["batch", "cancel", due.output.stdout.trim()]);
  expect(await due.exited).toBe(1);
  await waitFor("the workers to go back", hasBusy(3, 1));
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
