import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { CHROMIUM, newPage, startBrowser } from "../support/browser.js";
import { runCli } from "../support/cli.js";
import { tempFolder } from "../support/files.js";
import { audit } from "./audit.js";
import { SMALL, scenarioFile } from "./scenarios.js";

const load = [
  { pool: "a", tasks: 120, duration: "20s", cv: 0.5 },
  { pool: "b", from: "1m", until: "5m", rate: 0.2, duration: "30s", cv: 0.5 },
];

describe("poolwright size", () => {
  const batch = { load: [{ pool: "a", tasks: 400, duration: "1m" }] };

  it("prints the nodes as JSON, or with the table around them", async () => {
    const args = ["size", scenarioFile(batch), "--require", "makespan<=10m30s", "--require", "a.p99Wait <= 1h"];
    expect(JSON.parse((await runCli([...args, "--json"])).stdout).nodes).toEqual({ n: 5 });
    expect((await runCli(args)).stdout).toMatch(/needs 5 nodes of 16 cpu.*\n +4 .* missed\n +5 +10m10s .* the answer/s);
  });

  it("fails with what would do, and asks for a requirement where no pool has a maxWait", async () => {
    const hopeless = await runCli(["size", scenarioFile(), "--require", "makespan<=26s", "--json"]);
    expect(hopeless).toMatchObject({ code: 1, stderr: expect.stringContaining("pools.a.startup=5s, with 2 nodes") });
    expect(JSON.parse(hopeless.stdout).nodes).toBeNull();
    expect(await runCli(["size", scenarioFile()])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--require"),
    });
  });
});

describe("poolwright simulate", () => {
  it("prints the same bytes for the same seed, with events that give its figures", async () => {
    const file = scenarioFile({ load });
    const run = async () => {
      const events = join(tempFolder(), "events.jsonl");
      const flags = ["--json", "--seed", "9", "--set", "scaling.supervisor=direct", "--events", events];
      return { ...(await runCli(["simulate", file, ...flags])), events: readFileSync(events, "utf8") };
    };
    const [first, second] = [await run(), await run()];
    expect(first).toMatchObject({ code: 0, stderr: "" });
    expect(second).toEqual(first);
    const events = first.events
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    const pool = { finishedAt: expect.any(Number), meanWait: expect.any(Number), starts: expect.any(Number) };
    expect(JSON.parse(first.stdout)).toMatchObject([
      { strategy: "poolwright", ...audit(loadScenario(file, { seed: 9 }), events), pools: { a: pool, b: pool } },
    ]);
    expect(events.map(({ type }) => type)).not.toContain("worker-pilled");
  });

  it("runs every strategy on a shipped scenario by name, from any folder", async () => {
    const { stdout } = await runCli(["simulate", "taking-turns", "--strategy", "all", "--json"], { cwd: tempFolder() });
    const names = ["poolwright", "wms", "keda", "keda-tuned", "nomad-autoscaler", "horizon", "drf", "static"];
    expect(JSON.parse(stdout)).toMatchObject(names.map((strategy) => ({ strategy, tasks: 120 })));
  });

  it("shows how long other owners' jobs waited", async () => {
    const events = [{ at: "20s", otherJob: { name: "api", cpu: 4, memory: "8GB", priority: 90 } }];
    const { stdout } = await runCli(["simulate", scenarioFile({ events }), "--no-bound"]);
    expect(stdout).toMatch(/other jobs wait\npoolwright .* 10s\n.*\napi +10s\n$/s);
  });

  it("compares the pools with a wait target run by run, and says that a peer is a model", async () => {
    const args = ["simulate", scenarioFile(), "--strategy", "keda", "--what-if", "pools.a.maxWait=1s", "--no-bound"];
    const { stdout } = await runCli(args);
    expect(stdout).toMatch(/p99 wait +late\na +keda +\S+ +\S+\na +keda, if pools.a.maxWait=1s .* 100.00%\n$/);
    expect(stdout).toContain("is a model of another scaler");
  });

  it("shows a what-if beside the unchanged run, each against its own bound", async () => {
    const file = scenarioFile({ load: [{ pool: "a", tasks: 16, duration: "30s" }] });
    const { stdout } = await runCli(["simulate", file, "--strategy", "keda-tuned", "--what-if", "nodes=+1"]);
    expect(stdout).not.toContain("The makespan's lower bound is");
    expect(stdout).toMatch(/^keda-tuned +1m10s +1\.000 +1m10s /m);
    expect(stdout).toMatch(/^keda-tuned, if nodes=\+1 +40s \(-43%\) +1\.000 +40s /m);
  });

  it.each([
    [["lone-poll"], 'did you mean "lone-pool"?'],
    [["lone-pool", "--strategy", "kedda"], 'did you mean "keda"?'],
    [["lone-pool", "--strategy", "all", "--events", "e.jsonl"], "--events takes one strategy"],
    [["lone-pool", "--report", "no/such/folder.html"], "cannot be written"],
    [["teams", "--what-if", "pools.index.max=0"], "--what-if pools.index.max=0: "],
    [["scenario.yml"], "t.csv:2: duration_s must not be negative"],
  ])("refuses %j with exit code 2", async (args, message) => {
    const file = scenarioFile({ load: [{ trace: "t.csv" }] }, { "t.csv": "arrival_s,pool,duration_s\n0,a,-1" });
    const result = await runCli(["simulate", ...args], { cwd: dirname(file) });
    expect(result).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  it("prints the runs that finish, and fails for one that never can", async () => {
    const file = scenarioFile({ events: [{ at: "15s", removeNode: "n-1" }] });
    const { code, stdout, stderr } = await runCli([
      "simulate",
      file,
      "--strategy",
      "keda",
      "--what-if",
      "nodes=2",
      "--json",
    ]);
    expect(JSON.parse(stdout)).toMatchObject([{ whatIf: "nodes=2", tasks: 10 }]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("pool a still has 10 tasks")]);
  });

  it.skipIf(!CHROMIUM)("writes a report that draws itself with no request, and keeps names as text", async () => {
    const name = "</script><img src=x onerror=alert(1)>";
    const file = scenarioFile({
      pools: { a: SMALL.pools.a, [name]: SMALL.pools.b },
      load: [load[0], { ...load[1], pool: name }],
    });
    const report = join(dirname(file), "report.html");
    expect(await runCli(["simulate", file, "--strategy", "poolwright,static", "--report", report])).toMatchObject({
      code: 0,
    });

    const browser = await startBrowser();
    onTestFinished(() => browser.close());
    const { page, errors, requests } = await newPage(browser);
    await page.goto(pathToFileURL(report).href);
    await page.locator("canvas").nth(5).waitFor();
    expect(await page.getByRole("region", { name: "Figures" }).getByRole("rowheader").allTextContents()).toEqual([
      "poolwright",
      "static",
    ]);
    const fixed = page.getByRole("region", { name: "static" });
    await fixed.getByRole("option").hover();
    await fixed.getByText(`n-1: 4 × ${name} · 4 × a`).waitFor();
    await page.getByRole("slider", { name: /Nodes at/ }).press("End");
    await page.getByRole("region", { name: "poolwright" }).getByText("0 workers").waitFor();
    expect({ errors, requests }).toEqual({ errors: [], requests: [pathToFileURL(report).href] });
  });
});
