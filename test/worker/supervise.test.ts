import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { listProcesses } from "../../src/clusters/local/processes.js";
import { supervise } from "../../src/worker/supervise.js";
import { runCli, startCli } from "../support/cli.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { waitFor } from "../support/wait.js";

/** Notes each signal, and after the first finishes its task when the file `finish` appears. */
const WORKER = `cd "$FOLDER"; trap 'echo TERM >> signals' TERM; trap 'echo USR2 >> signals' USR2
  sleep 300 >/dev/null 2>&1 & echo $! > helper; echo "$$ [$POOLWRIGHT_PILL]" > up
  until [ -e finish ]; do sleep 0.02; done; exit 7`;

async function setUp(variables = {}) {
  const daemon = { status: 200, pill: false, asked: 0, drained: 0 };
  const server = createServer((request, response) => {
    daemon[request.url === "/v1/worker/drained" ? "drained" : "asked"]++;
    response.writeHead(daemon.status, { "content-type": "application/json" }).end(JSON.stringify(daemon));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const folder = tempFolder();
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = {
    PATH: process.env.PATH,
    FOLDER: folder,
    POOLWRIGHT_URL: url,
    POOLWRIGHT_TOKEN: "t",
    POOLWRIGHT_PILL: "fetch",
    ...variables,
  };
  const text = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : "");
  const finish = () => writeFiles(folder, { finish: "" });
  const termination = new AbortController();
  onTestFinished(() => server.close().closeAllConnections());
  function start() {
    const exitCode = supervise({
      command: ["sh", "-c", WORKER],
      env,
      terminated: termination.signal,
      pollIntervalMs: 10,
    });
    onTestFinished(async () => {
      finish();
      termination.abort();
      await exitCode;
    });
    return exitCode;
  }
  const has = (name) => waitFor(`the file ${name}`, () => text(name));
  const isAlive = async (name) => (await listProcesses(Number.parseInt(text(name), 10))).length > 0;
  return { daemon, env, text, has, isAlive, finish, start, terminate: () => termination.abort() };
}

describe("supervise", () => {
  it.each(["TERM", "USR2"])(
    "passes the pill as SIG%s, reports drained only after the task, and idles",
    async (name) => {
      const { daemon, text, has, isAlive, finish, start, terminate } = await setUp({
        POOLWRIGHT_PILL_SIGNAL: `SIG${name}`,
      });
      const exitCode = start();
      expect(await has("up")).toMatch(/\[\]/);
      daemon.pill = true;
      await has("signals");
      expect(await isAlive("helper")).toBe(true);
      expect(daemon.drained).toBe(0);
      finish();
      await waitFor("repeated reports", () => daemon.drained >= 3);
      await waitFor("its helper to end", async () => !(await isAlive("helper")));
      terminate();
      expect([await exitCode, text("signals")]).toEqual([0, `${name}\n`]);
    },
  );

  it("never starts a worker that already has its pill", async () => {
    const { daemon, text, start } = await setUp();
    daemon.pill = true;
    start();
    await waitFor("repeated reports", () => daemon.drained >= 3);
    expect(text("up")).toBe("");
  });

  it("takes a failing daemon for no pill, and exits as a worker that ends by itself does", async () => {
    const { daemon, text, has, finish, start } = await setUp();
    Object.assign(daemon, { status: 503, pill: true });
    const exitCode = start();
    await has("up");
    await waitFor("more polls", () => daemon.asked >= 5);
    finish();
    expect([await exitCode, text("signals"), daemon.drained]).toEqual([7, "", 0]);
  });

  it("on a cluster that signals, passes SIGTERM on and asks the daemon nothing", async () => {
    const { daemon, env, has, finish } = await setUp({ POOLWRIGHT_PILL: "" });
    const { child, exited } = startCli(["supervise", "--", "sh", "-c", WORKER], { env });
    await has("up");
    child.kill("SIGTERM");
    await has("signals");
    finish();
    expect([await exited, daemon.asked]).toEqual([7, 0]);
  });

  it("takes its worker with it when it is killed", async () => {
    const { env, has, isAlive } = await setUp();
    const { child } = startCli(["supervise", "--", "sh", "-c", WORKER], { env });
    await has("up");
    child.kill("SIGKILL");
    await waitFor("the worker to end", async () => !(await isAlive("up")) && !(await isAlive("helper")));
  });

  it("says what is wrong with its command", async () => {
    const [none, typo] = await Promise.all([runCli(["supervise"]), runCli(["supervise", "--", "no-such-program"])]);
    expect(none).toMatchObject({ code: 2, stderr: expect.stringMatching(/Name a command after --/) });
    expect(typo).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot run no-such-program/) });
  });
});
