import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { ROOT, writeFiles } from "./support/files.js";
import { needed, onPath } from "./support/programs.js";
import { waitFor } from "./support/wait.js";

const GIT = needed(onPath("git"), "git", "install it, to test the package");
const NOT_SOURCE = /^(node_modules|dist|\.git|\.cache|\.poolwright)$/;

/** Nothing of the `npm test` that runs us, which puts the checkout's programs on PATH; and no C compiler. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|config_local_prefix)/.test(name)),
  ),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.includes("node_modules/.bin"))
    .join(":"),
  CC: "false",
  CXX: "false",
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
};
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

const SCENARIO = `
nodes: [{ name: n, count: 2, cpu: 4, memory: 8GB }]
pools: { ocr: { cpu: 1, memory: 1GB } }
load: [{ pool: ocr, at: 0s, tasks: 50, duration: 20s }]`;

const TYPED_WORKER = `
import { runWorker, type Task } from "poolwright/worker";
await runWorker(async (task: Task) => {
  // @ts-expect-error: a payload is bytes
  const wrong: number = task.payload;
  return task.payload.toString();
});`;

describe.skipIf(!GIT)("the package", () => {
  let scratch: string;
  let source: string;

  // Packing builds, so it happens in a copy: other tests are running the checkout's dist/.
  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), "poolwright package "));
    source = join(scratch, "source");
    cpSync(ROOT, source, { recursive: true, filter: (path) => !NOT_SOURCE.test(relative(ROOT, path)) });
    const settings = ["user.name=test", "user.email=test@example.org", "commit.gpgsign=false"].flatMap((s) => [
      "-c",
      s,
    ]);
    await run(source, GIT, "init", "--quiet");
    await run(source, GIT, "add", ".");
    await run(source, GIT, ...settings, "commit", "--quiet", "--message", "Copy the checkout");
  });
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  async function tarball() {
    symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
    return join(source, (await run(source, "npm", "pack", "--silent")).trim().split("\n").at(-1));
  }

  describe.each([
    ["npm pack", tarball],
    ["a git URL", async () => `git+${pathToFileURL(source)}`],
  ])("installed from %s", (name, address) => {
    let home: string;
    let bin: string;
    const text = (file) => readFileSync(join(home, file), "utf8");

    beforeAll(async () => {
      home = join(scratch, name);
      bin = join(home, "node_modules/.bin/poolwright");
      writeFiles(home, { "package.json": '{ "type": "module" }' });
      await run(home, "npm", "install", await address());
    });

    it("has its licence and manual, and brings no compiler, install script or test", () => {
      const has = (path) => existsSync(join(home, "node_modules", path));
      const shipped = ["LICENSE", "docs/upgrading.md", "config/marathon", "charts/poolwright/templates/_helpers.tpl"];
      expect(shipped.filter((path) => !has(`poolwright/${path}`))).toEqual([]);
      expect(["typescript", "esbuild", "node-gyp", "poolwright/test"].filter(has)).toEqual([]);
      const { packages } = JSON.parse(text("package-lock.json"));
      expect(Object.keys(packages).filter((path) => packages[path].hasInstallScript)).toEqual([]);
    });

    it("runs the demo, whose workers finish tasks, and serves its dashboard", async () => {
      const demo = spawn(bin, ["demo"], { cwd: home, env });
      const exited = once(demo, "exit");
      onTestFinished(() => void demo.kill());
      let output = "";
      for (const stream of [demo.stdout, demo.stderr]) {
        stream.on("data", (chunk) => {
          output += chunk;
        });
      }
      const url = await waitFor("the demo's address", () => /http:\/\/127\.0\.0\.1:\d+/.exec(output)?.[0]);
      const page = await (await fetch(url)).text();
      const assets = [...page.matchAll(/(?:src|href)="([^"]+\.(?:js|css))"/g)].map(([, path]) => new URL(path, url));
      expect(await Promise.all(assets.map(async (asset) => (await fetch(asset)).status))).toEqual([200, 200]);
      await waitFor("tasks to be done", async () => {
        const { pools } = await (await fetch(`${url}/api/status`)).json();
        return pools.some(({ consumeRate }) => consumeRate > 0);
      });
      demo.kill("SIGINT");
      expect(await exited, output).toEqual([0, null]);
    });

    it("writes a starting configuration that passes its own check", async () => {
      await run(home, bin, "init", "starter");
      expect(text("starter/pools/example/worker.yml")).toContain("command");
      await run(join(home, "starter"), bin, "check");
    });

    it("simulates, and writes a report", async () => {
      writeFiles(home, { "scenario.yml": SCENARIO });
      const results = await run(home, bin, "simulate", "scenario.yml", "--json", "--report", "report.html");
      expect(JSON.parse(results)).toMatchObject([{ strategy: "poolwright", tasks: 50 }]);
      expect(text("report.html")).toContain("<script");
    });

    it("runs a batch", async () => {
      writeFiles(home, { "in.txt": "one\ntwo\nthree\n" });
      const flags = "--input in.txt --output out.txt --package-size 2 --workers 2 --state state".split(" ");
      await run(home, bin, "batch", "run", ...flags, "--", "tr", "a-z", "A-Z");
      expect(text("out.txt")).toBe("ONE\nTWO\nTHREE\n");
    });

    it("has poolwright/worker, with types", async () => {
      const script = 'console.log(typeof (await import("poolwright/worker")).runWorker)';
      expect(await run(home, process.execPath, "--input-type=module", "-e", script)).toBe("function\n");
      writeFiles(home, { "worker.ts": TYPED_WORKER });
      const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"];
      const typeRoots = ["--typeRoots", join(ROOT, "node_modules/@types")];
      expect(await run(home, join(ROOT, "node_modules/.bin/tsc"), ...flags, ...typeRoots, "worker.ts")).toBe("");
    });
  });
});
