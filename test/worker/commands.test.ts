import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, it, onTestFinished } from "vitest";
import { commandHandler } from "../../src/worker/command-handler.js";
import { runCommand } from "../../src/worker/run-command.js";
import { CLI, runCli, startCli } from "../support/cli.js";
import { ROOT, tempFolder } from "../support/files.js";
import { waitFor } from "../support/wait.js";
import { captureWarnings, startWorker } from "./in-process.js";
import { startTaskService } from "./service.js";

/** A zombie has ended; whether it is collected is up to the machine's first process. */
const hasEnded = (pid) => /^\s*(Z|$)/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);

/** A script that leaves a child in the background, and the ids of both once they run. */
function family() {
  const file = join(tempFolder(), "pids");
  const pids = () => waitFor("the command", () => /^(\d+) (\d+)\n/.exec(readFileSync(file, "utf8"))?.slice(1));
  return { script: `sleep 600 & echo $$ $! > '${file}'; wait`, pids };
}

describe("running a command", () => {
  async function run(script: string, fields = {}) {
    const chunks = [];
    const defaults = { env: process.env, input: Buffer.alloc(0), signal: new AbortController().signal };
    await runCommand({
      command: ["sh", "-c", script],
      onOutput: (chunk) => chunks.push(chunk),
      ...defaults,
      ...fields,
    });
    return Buffer.concat(chunks);
  }
  const large = Buffer.alloc(5_000_000, "\xff\r\n\0", "latin1");

  it("passes bytes through, and does not mind input that is not read", async () => {
    expect((await run("cat", { input: Readable.from([large]) })).equals(large)).toBe(true);
    expect(`${await run("echo ok", { input: large })}`).toBe("ok\n");
  });

  it("lets it open its standard streams by name", async () => {
    const script = "echo a; cat /dev/stdin > /dev/stdout; echo c; echo d > /dev/stderr";
    let errors = "";
    const output = await run(script, { input: Buffer.from("b\n"), onErrorOutput: (chunk) => (errors += chunk) });
    expect([`${output}`, errors]).toEqual(["a\nb\nc\n", "d\n"]);
  });

  it("keeps the streams of many at once apart, and no descriptor afterwards", async () => {
    const inputs = Array.from({ length: 40 }, (_, at) => `${at}\n`.repeat(at));
    await run("true");
    const before = readdirSync("/dev/fd").length;
    const outputs = await Promise.all(inputs.map((text) => run("cat", { input: Buffer.from(text) })));
    await expect(run("", { command: ["no-such-program"] })).rejects.toThrow("it was not found");
    expect(outputs.map(String)).toEqual(inputs);
    await waitFor("descriptors to close", () => readdirSync("/dev/fd").length <= before);
  });

  it("says how it failed, with the end of its error output", async () => {
    const { message } = await run("seq 100000 >&2; exit 3").catch((error) => error);
    expect(message).toMatch(/^the command exited with code 3\n.*\n100000$/s);
    expect(message.length).toBeLessThanOrEqual(4096);
    await expect(run("kill -9 $$")).rejects.toThrow("the command was ended by SIGKILL");
  });

  it("kills it and its children on an abort", async () => {
    const [{ script, pids }, abort] = [family(), new AbortController()];
    const running = run(script, { signal: abort.signal });
    const started = await pids();
    abort.abort(new Error("lost"));
    await expect(running).rejects.toThrow("lost");
    await waitFor("both to end", () => started.every(hasEnded));
  });

  it("does not pass a part of the input for the whole", async () => {
    const input = new Readable({ read: () => input.destroy(new Error("bad disk")) });
    await expect(run("cat", { input })).rejects.toThrow("bad disk");
  });

  it("stops a command whose output has no end", async () => {
    const attempt = { payload: Buffer.alloc(0), signal: new AbortController().signal };
    await expect(commandHandler(["yes"], process.env)(attempt)).rejects.toThrow("larger than 32 MB");
  });
});

describe("poolwright worker", () => {
  it("keeps any number of pills from the running command, and exits when that has finished", async () => {
    const [service, cwd] = [await startTaskService(), tempFolder()];
    await service.publish("in", "later");
    const script =
      'touch running; until [ -e go ]; do sleep 0.02; done; echo "$(cat) $POOLWRIGHT_TASK_ID $POOLWRIGHT_ATTEMPT $1"';
    const env = { ...process.env, ...service.env() };
    const child = spawn(process.execPath, [CLI, "worker", "--", "sh", "-c", script, "sh", "007"], {
      cwd,
      env,
      detached: true,
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    await waitFor("the command", () => existsSync(join(cwd, "running")));
    for (const target of [child.pid, -child.pid, child.pid]) process.kill(target, "SIGTERM");
    writeFileSync(join(cwd, "go"), "");
    expect(await once(child, "exit")).toEqual([0, null]);
    expect(`${(await service.outcome(1)).result}`).toBe("in 1 1 007\n");
    expect(await service.outcome(2)).toEqual({ state: "ready" });
  });

  it("leaves no command behind when it is killed", async () => {
    const [service, { script, pids }] = [await startTaskService(), family()];
    await service.publish("a");
    const { child } = startCli(["worker", "--", "sh", "-c", script], { env: service.env() });
    const started = await pids();
    child.kill("SIGKILL");
    await waitFor("both to end", () => started.every(hasEnded));
  });

  it("ends, and hands its task back, when the command does not exist", async () => {
    const service = await startTaskService();
    await service.publish("a");
    const { code, stderr } = await runCli(["worker", "--", "no-such-program"], { env: service.env() });
    expect([code, stderr]).toEqual([1, 'poolwright: cannot run "no-such-program": it was not found\n']);
    expect(await service.outcome(1)).toEqual({ state: "ready" });
  });

  it.each([
    [["worker"], "Name a command after --"],
    [["once", "key", "--", "true"], "once works only in a command run by"],
  ])("refuses %j", async (args, message) => {
    expect(await runCli(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

describe("poolwright once", () => {
  it("acts again after a failure, but not after success or a death that leaves it in doubt", async () => {
    captureWarnings();
    const service = await startTaskService();
    await service.publish("a");
    const script = `
      once() { '${process.execPath}' '${CLI}' once "$1" -- sh -c "$2"; echo "$1: $?"; }
      once 01 'exit 7'; once 01 'echo sent'; once 01 'echo sent again'
      once 1 'kill -9 $$'; once 1 'echo sent again'`;
    startWorker(commandHandler(["sh", "-c", script], { ...process.env, ...service.env() }), service.env());
    expect(`${(await service.ending(1)).result}`).toBe("01: 7\nsent\n01: 0\n01: 0\n1: 1\n1: 0\n");
  });
});

describe("poolwright/worker", () => {
  function runProgram(source: string, env) {
    const args = ["--input-type=module", "-e", `import { runWorker } from "poolwright/worker"; ${source}`];
    const child = spawn(process.execPath, args, { cwd: ROOT, env: { ...process.env, ...env } });
    onTestFinished(() => void child.kill("SIGKILL"));
    return Promise.all([once(child, "close"), child.stdout.toArray()]).then(([[code], out]) => [code, out.join("")]);
  }

  it.each([
    ["exits at once", "", ""],
    ["leaves the exit to a program that listens for it", 'process.on("SIGTERM", () => {});', "ended\n"],
  ])("takes a pill during start-up: it %s", async (_, listener, output) => {
    const service = await startTaskService();
    await service.publish("a");
    const source = `${listener} process.kill(process.pid); await new Promise((go) => setTimeout(go, 200));
      await runWorker(() => {}); console.log("ended");`;
    expect(await runProgram(source, service.env())).toEqual([0, output]);
    expect(service.traffic.routes).toEqual([]);
  });

  it("loads no part of the daemon, and no client before it needs one", () => {
    const reached = new Set([join(ROOT, "dist/src/worker/index.js")]);
    const packages = [];
    for (const file of reached) {
      for (const [, name] of readFileSync(file, "utf8").matchAll(/^(?:import|export) .*"(.+)";$/gm)) {
        if (name.startsWith(".")) reached.add(join(file, "..", name));
        else if (!name.startsWith("node:")) packages.push(name);
      }
    }
    expect(reached.size).toBeGreaterThan(3);
    expect([packages, [...reached].filter((file) => !/dist\/src\/(worker|model)\//.test(file))]).toEqual([[], []]);
  });
});

it.skipIf(!existsSync("/dev/full"))("a worker whose log is on a full disk keeps working", async () => {
  const service = await startTaskService();
  await service.publish("a");
  const program = `import { runWorker } from "poolwright/worker";
    await runWorker(({ attempt }) => {
      process.stderr.write("a line of the handler's own");
      if (attempt < 3) throw new Error("not yet");
      return "done";
    });`;
  const full = openSync("/dev/full", "w");
  const options = { cwd: ROOT, env: { ...process.env, ...service.env() }, stdio: ["ignore", full, full] };
  const worker = spawn(process.execPath, ["--input-type=module", "-e", program], options);
  closeSync(full);
  onTestFinished(() => void worker.kill("SIGKILL"));
  const exit = once(worker, "exit");
  expect(await Promise.race([service.ending(1), exit])).toEqual({ state: "done", result: Buffer.from("done") });
  worker.kill("SIGTERM");
  expect(await exit).toEqual([0, null]);
});
