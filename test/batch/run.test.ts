import { execFile, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { describe, expect, it } from "vitest";
// The built library, because it starts a built file.
import { runBatch } from "../../dist/src/batch/run.js";
import { CLI, runCli, startCli } from "../support/cli.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { waitFor } from "../support/wait.js";
import { linesOf, numberedLines } from "./support.js";

const FILES = ["batch", "run", "--input", "in", "--output", "out", "--state", "state"];
const LOG = 'echo "$POOLWRIGHT_TASK_ID.$POOLWRIGHT_ATTEMPT" >> "$0/log"';

function isAlive(pid: string) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

/** A folder with an input. A script finds the folder in `$0`. */
function prepare(input: string | Buffer) {
  const cwd = tempFolder({ in: input });
  const paths = { input: join(cwd, "in"), output: join(cwd, "out"), state: join(cwd, "state") };
  return {
    cwd,
    run: (script: string, options = {}) =>
      runBatch({ ...paths, packageSize: 1, workers: 3, command: ["sh", "-c", script, cwd], ...options }),
    args: (script: string, ...flags: string[]) => [
      ...FILES,
      "--package-size",
      "1",
      "--workers",
      "3",
      ...flags,
      "--",
      "sh",
      "-c",
      script,
      cwd,
    ],
    output: () => (existsSync(paths.output) ? readFileSync(paths.output, "latin1") : undefined),
    log: (name = "log") => linesOf(cwd, name),
  };
}

describe("input and output", () => {
  it.each([
    ["an empty file", "", ""],
    ["CRLF, and no final newline", "a\r\nb\r\nc", "[a\r\nb\r\n][c]"],
    ["bytes that are not UTF-8", "\xff\0\n\xfe\n\n", "[\xff\0\n\xfe\n][\n]"],
  ])("%s", async (_, input, expected) => {
    const { run, output } = prepare(Buffer.from(input, "latin1"));
    expect(await run("printf [; cat; printf ]", { packageSize: 2 })).toMatchObject({ state: "done" });
    expect(output()).toBe(expected);
  });

  it("repeats a CSV header, and counts a range", async () => {
    const csv = prepare("id\n1\n2\n");
    await csv.run("cat", { header: true });
    const range = prepare("");
    await range.run("cat; echo", { input: undefined, range: "1..3", packageSize: 2 });
    expect([csv.output(), range.output()]).toEqual(["id\n1\nid\n2\n", "1\n2\n\n3\n\n"]);
  });

  it("streams large packages and results, and lets a command leave its input unread", async () => {
    const large = `${"x".repeat(3_000_000)}\n`;
    const { run, output } = prepare(large + large);
    await run('if [ "$POOLWRIGHT_TASK_ID" = 1 ]; then echo unread; else cat; fi');
    expect(output() === `unread\n${large}`).toBe(true);
  });

  it("works between two pipes", async () => {
    const args = ["batch", "run", "--input", "-", "--output", "-", "--state", "s", "--", "tr", "a-z", "A-Z"];
    expect(await runCli(args, { cwd: tempFolder(), input: "a\nb\n" })).toMatchObject({ code: 0, stdout: "A\nB\n" });
  });

  it("refuses what cannot work before it runs anything, and then accepts the mended command", async () => {
    const { run, cwd, output } = prepare("a\n");
    await expect(run("cat", { input: join(cwd, "none") })).rejects.toThrow("cannot be read: no such file");
    await expect(run("cat", { output: join(cwd, "no/out") })).rejects.toThrow("cannot be written");
    await expect(run("cat", { output: join(cwd, "in") })).rejects.toThrow("must not be the input");
    await expect(run("", { command: ["no-such-program"] })).rejects.toThrow("it was not found");
    await run("cat");
    expect(output()).toBe("a\n");
  });

  it("takes no result that was made while the input changed", async () => {
    const { run, output } = prepare("a\nb\n");
    await expect(run('echo c >> "$0/in"; cat')).rejects.toThrow("has changed while the batch ran");
    expect(output()).toBeUndefined();
  });
});

describe("attempts", () => {
  it("finishes the rest after a failure, shows it, and then runs only what failed", async () => {
    const { args, cwd, output, log } = prepare(numberedLines(3));
    const command = args(`${LOG}; [ $POOLWRIGHT_TASK_ID != 2 -o -e mended ] || { echo no tariff >&2; exit 7; }; cat`);
    const { code, stderr } = await runCli(command, { cwd });
    expect([code, output(), log().sort()]).toEqual([1, undefined, ["1.1", "2.1", "2.2", "2.3", "3.1"]]);
    expect(stderr).toContain("package 2 failed: the command exited with code 7\n    no tariff");
    writeFiles(cwd, { mended: "", log: "" });
    expect(await runCli(command, { cwd })).toMatchObject({ code: 0, stdout: "" });
    expect([output(), log()]).toEqual([numberedLines(3), ["2.4"]]);
  });

  it("stops warning of a short deadline when it is resumed with a longer one", async () => {
    const { run, cwd } = prepare(numberedLines(3));
    const script = '[ -e "$0/mended" ] || sleep 600; exit 1';
    const within = (deadline: string) =>
      run(script, { settings: { "tasks.deadline": deadline, "tasks.max-attempts": 1 } });
    expect((await within("200ms")).warnings).toMatchObject([{ kind: "short-deadline" }]);
    writeFiles(cwd, { mended: "" });
    expect((await within("5m")).warnings).toEqual([]);
  });

  it.each([
    ["a deadline, with one worker", { workers: 1, settings: { "tasks.deadline": "500ms", "tasks.max-attempts": 100 } }],
    [
      "speculation",
      {
        settings: {
          "mr3.am.task.concurrent.run.threshold.percent": 50,
          "speculation.min-time": "200ms",
          "tasks.heartbeat-interval": "100ms",
        },
      },
    ],
  ])("ends a hung command and its children by %s", async (_, options) => {
    const { run, output, log } = prepare(numberedLines(2));
    await run(
      '[ $POOLWRIGHT_TASK_ID = 2 ] && mkdir "$0/hung" 2>&- && { echo part; sleep 600 & echo $! > "$0/pid"; wait; }; cat',
      options,
    );
    expect(output()).toBe(numberedLines(2));
    await waitFor("the hung command's child to end", () => !log("pid").some(isAlive));
  });

  it("does an effect once, although the package is killed after it", async () => {
    const { run, log, output } = prepare("a\n");
    const once = `"${process.execPath}" "${CLI}" once`;
    const status = await run(`${once} sent -- sh -c 'echo letter >> "$0/log"' "$0"
      ${once} torn -- sh -c "kill -9 $$; sleep 600" >&- 2>&- & [ $POOLWRIGHT_ATTEMPT = 1 ] && sleep 600 >&- 2>&-; wait; cat`);
    expect([output(), log(), status.unfinishedEffects]).toMatchObject(["a\n", ["letter"], [{ key: "torn" }]]);
  });
});

describe("the master's death", () => {
  it("changes no byte of the output, whenever it comes", async () => {
    const { args, cwd, output, log } = prepare(numberedLines(120));
    const command = args(`${LOG}; tr a-z A-Z`, "--set", "tasks.max-attempts=1");
    const expected = numberedLines(120).toUpperCase();
    const random = xoroshiro128plus(1);
    const kills = 5;
    for (let kill = 0; kill < kills; kill++) {
      const target = log().length + uniformInt(random, 1, 30);
      const { child, exited } = startCli(command, { cwd });
      const moment = () => (kill === 0 ? existsSync(join(cwd, "state/batch.db")) : log().length >= target);
      const watch = setInterval(() => moment() && child.kill("SIGKILL"), 2);
      await exited;
      clearInterval(watch);
      expect([undefined, expected]).toContain(output());
    }
    expect(await runCli(command, { cwd })).toMatchObject({ code: 0 });
    expect(output()).toBe(expected);
    expect(log().length, "only packages in flight ran again").toBeLessThanOrEqual(120 + kills * 3);
  });

  it("takes its commands with it, keeps others out while it lives, and refuses to resume another job", async () => {
    const { args, cwd, log, run } = prepare("a\nb\n");
    const script = 'sleep 600 & echo $! >> "$0/pids"; wait';
    const { child, exited } = startCli(args(script), { cwd });
    await waitFor("both commands", () => log("pids").length === 2);
    await expect(run(script)).rejects.toThrow("another batch run is using");
    child.kill("SIGKILL");
    await exited;
    await waitFor("the commands to end", () => !log("pids").some(isAlive));
    await expect(run("cat")).rejects.toThrow("the command has changed");
    await expect(run(script, { packageSize: 2 })).rejects.toThrow(
      "the package size has changed: it was 1, and is now 2",
    );
    writeFiles(cwd, { in: "a\nB\n" });
    expect(await runCli(args(script), { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("the input has changed"),
    });
  });
});

describe("a full disk", () => {
  const mayMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", tmpdir()]).status === 0;

  it.for([
    ["in the store", 40_000, "disk is full"],
    ["under a large result", 400_000, "no space left"],
  ])("%s gives a clear error, and loses nothing acknowledged", async ([, bytes, cause], context) => {
    context.skip(!mayMount, "needs unshare, to mount a small file system of its own");
    const { args, cwd, output, log } = prepare(numberedLines(40));
    writeFiles(cwd, { "state/.keep": "" });
    const script = `mount -t tmpfs -o size=1500k none state; "$@" 2> first-error; echo $? > first-code; ls > first-files
      mount -o remount,size=64m state; "$@"`;
    const command = [process.execPath, CLI, ...args(`${LOG}; head -c ${bytes} /dev/zero`)];
    await promisify(execFile)("unshare", ["-rm", "sh", "-c", script, "sh", ...command], { cwd });
    expect([log("first-code"), log("first-files").includes("out")]).toEqual([["1"], false]);
    expect(log("first-error").at(-1)).toContain(cause);
    expect(output()).toHaveLength(40 * bytes);
    expect(log().length, "only packages in flight ran again").toBeLessThanOrEqual(40 + 3);
    expect(readdirSync(cwd)).not.toContain(".out.partial");
  });
});
