import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
// The built library, because it starts a built file.
import { runBatch } from "../../dist/src/batch/run.js";
import { runCli, startCli } from "../support/cli.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { waitFor } from "../support/wait.js";
import { captureWarnings, startWorker } from "../worker/in-process.js";
import { startTaskService } from "../worker/service.js";
import { linesOf } from "./support.js";

/** Prints its rows in capitals, and fails on a row that says `bad`. */
const SCRIPT = `echo "$POOLWRIGHT_TASK_ID" >> "$(dirname "$0")/log"
rows=$(tail -n +2); case $rows in *bad*) echo cannot parse >&2; exit 1;; esac; echo "$rows" | tr a-z A-Z`;
const INPUT = 'id\na\n"b\nb"\nbad\nd\ne\nf\nbad 2\n';

function prepare(input = INPUT) {
  const cwd = tempFolder({ in: input, "fix.sh": SCRIPT });
  const path = (name: string) => join(cwd, name);
  const options = { input: path("in"), output: path("out"), state: path("state"), command: ["sh", path("fix.sh")] };
  const files = ["--input", "in", "--output", "out", "--state", "state", "--header", "--package-size", "2"];
  return {
    cwd,
    read: (name: string) => readFileSync(path(name), "utf8"),
    run: (more = {}) =>
      runBatch({ ...options, header: true, packageSize: 2, settings: { "tasks.max-attempts": 1 }, ...more }),
    cli: (...flags: string[]) => runCli(["batch", "run", ...files, ...flags, "--", ...options.command], { cwd }),
  };
}

it("names the lines that failed, and on request writes the rest and the rejected rows", async () => {
  const { cli, read, cwd } = prepare();
  const strict = await cli("--rejects", "rejects");
  expect([strict.code, readdirSync(cwd).includes("out")]).toEqual([1, false]);
  expect(strict.stderr).toContain("lines 5-6 in package 2 failed: the command exited with code 1\n    cannot parse");
  expect(strict.stderr).toContain("line 9 in package 4 failed");
  expect(await cli("--allow-failed", "--rejects", "rejects")).toMatchObject({ code: 0 });
  expect([read("out"), read("rejects")]).toEqual(['A\n"B\nB"\nE\nF\n', "id\nbad\nd\nbad 2\n"]);
  expect(await cli("--rejects", "in")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("must not be the input"),
  });
});

it("offers to reuse the packages that a mended input leaves unchanged, and then runs only the others", async () => {
  const { run, cli, read, cwd } = prepare();
  await run();
  writeFiles(cwd, { in: 'id\na\n"b\nb"\nmended\nd\ne\nchanged\ng\nh\ni\n', log: "" });
  await expect(run()).rejects.toThrow("Add --reuse to keep the 1 of 2 finished packages whose bytes are unchanged");
  expect(await cli("--reuse", "--rejects", "rejects")).toMatchObject({ code: 0 });
  expect([read("out"), read("rejects")]).toEqual([read("in").slice(3).toUpperCase(), ""]);
  expect(linesOf(cwd, "log").sort()).toEqual(["2", "3", "4", "5"]);

  writeFiles(cwd, { in: 'id\na\n"b\nb"\nmended\n', log: "" });
  expect(await run({ reuse: true })).toMatchObject({ state: "done", total: 2, done: 2 });
  expect([read("out"), linesOf(cwd, "log")]).toEqual(['A\n"B\nB"\nMENDED\n', ["2"]]);

  writeFiles(cwd, { in: read("in").replace("id", "key"), log: "" });
  await run({ reuse: true });
  expect(linesOf(cwd, "log").sort(), "the header is part of every package").toEqual(["1", "2"]);
  await expect(run({ reuse: true, packageSize: 3 })).rejects.toThrow("the package size has changed");
});

it("warns on every resume after the script was edited", async () => {
  const { run, cli, cwd } = prepare();
  await run();
  expect((await run()).warnings).toEqual([]);
  writeFiles(cwd, { "fix.sh": "cat" });
  expect((await cli()).stderr).toMatch(
    /warning: .*fix.sh has changed since this batch began. The results of 2 finished/,
  );
  expect((await run()).warnings).toMatchObject([{ kind: "command-changed" }]);
});

it("refuses stray quotes before it runs anything, and cuts at every line with --no-quotes", async () => {
  const { cli, cwd } = prepare('id\tsize\n1\t"5 inch\n2\tx\n3\t"7 inch\n');
  expect(await cli()).toMatchObject({ code: 2, stderr: expect.stringContaining("in: the quote that opens on line 2") });
  expect(await cli("--no-quotes")).toMatchObject({ code: 0 });
  expect(linesOf(cwd, "log").sort()).toEqual(["1", "2"]);
});

it("keeps no file of a killed attempt after the resume", async () => {
  const cwd = tempFolder({ in: "a\n" });
  const script = "head -c 400000 /dev/zero; [ $POOLWRIGHT_ATTEMPT = 2 ] || sleep 600";
  const args = ["batch", "run", "--input", "in", "--output", "out", "--", "sh", "-c", script];
  const spilled = () => readdirSync(join(cwd, "out.state/batch-results"));
  const killed = startCli(args, { cwd });
  const name = await waitFor("a file", () => spilled()[0]);
  killed.child.kill("SIGKILL");
  await waitFor("its launcher to tidy up", () => spilled().length === 0);
  // As when the launcher is killed too.
  writeFiles(cwd, { [`out.state/batch-results/${name}`]: "a part", "out.state/batch-input": "a part" });
  expect(await runCli(args, { cwd })).toMatchObject({ code: 0 });
  expect(spilled()).toEqual([name.replace(/1$/, "2")]);
  expect(readdirSync(join(cwd, "out.state"))).not.toContain("batch-input");
  expect(readFileSync(join(cwd, "out"))).toHaveLength(400_000);
});

it("does the same for a daemon's batch, and names the numbers of a range", async () => {
  const { cwd, read } = prepare();
  const service = await startTaskService();
  const handler = ({ payload }) => (/bad|^13$/m.test(payload) ? Promise.reject(new Error("no")) : payload);
  captureWarnings();
  startWorker(handler, service.env());
  const cli = (...args: string[]) => runCli(["batch", ...args, "--url", service.url], { cwd });
  const submit = ["submit", "--pool", "pool", "--package-size", "2", "--set", "tasks.max-attempts=1"];
  const file = await cli(
    ...submit,
    "--input",
    "in",
    "--header",
    "--output",
    "out",
    "--allow-failed",
    "--rejects",
    "rejects",
  );
  expect(file).toMatchObject({ code: 0, stderr: expect.stringContaining("lines 5-6 in package 2 failed: no") });
  expect([read("out"), read("rejects")]).toEqual(['id\na\n"b\nb"\nid\ne\nf\n', "id\nbad\nd\nbad 2\n"]);
  const range = await cli(...submit, "--range", "11..15", "--name", "range", "--wait");
  expect(range).toMatchObject({ code: 1, stderr: expect.stringContaining("numbers 13..14 in package 2 failed") });
  expect(await cli("results", "range", "--allow-failed")).toMatchObject({ code: 0, stdout: "11\n12\n15\n" });
});
