import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { compare } from "../../simulator/compare.js";
import { poolwright } from "../../simulator/strategies/poolwright.js";
import { CHROMIUM, newPage, startBrowser } from "../support/browser.js";
import { runCli } from "../support/cli.js";
import { SMALL, scenarioFile, scenarioOf } from "./scenarios.js";

describe("a run's timeline", () => {
  it("keeps the peak of each of 24 short batches, and all of their work", async () => {
    const load = Array.from({ length: 24 }, (_, hour) => ({ pool: "a", at: `${hour}h`, tasks: 80, duration: "2s" }));
    const { results } = await compare([poolwright], [{ scenario: scenarioOf({ load }) }], { timeline: true });
    const { stepS, pools, cpuBusy, peakWorkers } = results[0].timeline;
    const peaks = Array<number>(24).fill(0);
    pools[0].peakReady.forEach((ready, step) => {
      const hour = Math.round((step * stepS) / 3600);
      peaks[hour] = Math.max(peaks[hour], ready);
    });
    expect(peaks).toEqual(Array(24).fill(80));
    expect(Math.max(...peakWorkers)).toBe(8);
    const lastStepS = results[0].figures.makespan % stepS;
    const busyS = cpuBusy.reduce(
      (sum, share, step) => sum + share * (step < cpuBusy.length - 1 ? stepS : lastStepS),
      0,
    );
    expect((8 * busyS) / (24 * 80 * 2)).toBeCloseTo(1, 2);
  });
});

describe("--report", () => {
  it.each(["scenario.yml", "t.csv", "link.html"])("is never written over the input %s", async (target) => {
    const file = scenarioFile({ load: [{ trace: "t.csv" }] }, { "t.csv": "arrival_s,pool,duration_s\n0,a,1" });
    const cwd = dirname(file);
    symlinkSync(file, join(cwd, "link.html"));
    const before = readFileSync(join(cwd, target), "utf8");
    const flag = target === "t.csv" ? "--events" : "--report";
    const result = await runCli(["simulate", cwd, flag, target], { cwd });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("it is the input") });
    expect(readFileSync(join(cwd, target), "utf8")).toBe(before);
  });

  it("leaves the old report when no run finishes", async () => {
    const file = scenarioFile({ events: [{ at: "15s", removeNode: "n-1" }] });
    const report = join(dirname(file), "report.html");
    writeFileSync(report, "old");
    expect((await runCli(["simulate", file, "--strategy", "keda", "--report", report])).code).toBe(1);
    expect(readFileSync(report, "utf8")).toBe("old");
  });
});

describe.skipIf(!CHROMIUM)("the report", () => {
  async function opened(fields: object, flags: string[], options = {}) {
    const file = scenarioFile(fields);
    const report = join(dirname(file), "report.html");
    await runCli(["simulate", file, ...flags, "--report", report]);
    const browser = await startBrowser();
    onTestFinished(() => browser.close());
    const { page, errors } = await newPage(browser, options);
    await page.goto(pathToFileURL(report).href);
    await page.locator("canvas").first().waitFor();
    return { page, errors };
  }

  it("opens with the answer, names the run that never finishes, and shows the nodes of the very second", async () => {
    const fields = {
      description: "Two nodes, one of which is drained",
      notes: ["Pool c is left out: its max is 0."],
      nodes: [{ ...SMALL.nodes[0], count: 2 }],
      load: [{ pool: "a", tasks: 2400, duration: "1m" }],
      events: [{ at: "1h", drainNode: "n-1" }],
    };
    const flags = ["--strategy", "keda", "--what-if", "nodes=+2", "--what-if", "nodes=1"];
    const { page, errors } = await opened(fields, flags);
    const answer = await page.getByRole("region", { name: "The answer" }).innerText();
    expect(answer).toMatch(/^Makespan, best\n.*\nkeda, if nodes=\+2\n\d+% less than keda /);
    for (const text of [
      fields.description,
      fields.notes[0],
      "is a model of another scaler",
      "if nodes=1, keda can never finish",
      "nodes=+2: adds 2 nodes of 16 cpu, 64 GB to group n",
    ]) {
      await page.getByText(text).waitFor();
    }
    const bounds = await page.getByRole("region", { name: "Figures" }).locator("td:nth-child(4)").allTextContents();
    expect(new Set(bounds).size).toBe(2);

    const nodes = page.getByRole("region", { name: "keda", exact: true }).locator(".tile-name");
    await page.getByRole("slider", { name: /Nodes at/ }).fill("3599");
    await nodes.first().getByText("8 workers").waitFor();
    await page.getByRole("slider", { name: /Nodes at/ }).fill("3700");
    await nodes.first().getByText("draining").waitFor();
    await page.getByText("2 nodes · free: none").waitFor();
    expect(errors).toEqual([]);
  });

  it("lets any of 30 pools be picked and a time be zoomed, and keeps names in sight on a phone", async () => {
    const names = Array.from({ length: 30 }, (_, index) => `p${index}`);
    const fields = {
      nodes: [{ ...SMALL.nodes[0], count: 5 }],
      pools: Object.fromEntries(names.map((name) => [name, SMALL.pools.a])),
      load: names.map((pool, index) => ({ pool, tasks: 40 - index, duration: "1m" })),
    };
    const { page } = await opened(fields, ["--strategy", "keda", "--no-bound"], {
      viewport: { width: 360, height: 740 },
    });
    const legend = page.locator(".chart .legend").first();
    await legend.getByText("23 others").waitFor();
    await page.getByRole("checkbox", { checked: true }).first().click();
    await page.getByRole("checkbox", { name: "p29" }).check();
    await legend.getByText("p29").waitFor();
    const colors = await legend.locator(".swatch").evaluateAll((all) => all.map((one) => one.style.background));
    expect(new Set(colors).size).toBe(colors.length);

    const slider = page.getByRole("slider", { name: /Nodes at/ });
    await page.getByRole("button", { name: "Zoom in" }).click();
    expect(Number(await slider.getAttribute("min"))).toBeGreaterThan(0);

    const figures = page.getByRole("region", { name: "Figures" });
    await figures.locator(".scrolls").evaluate((element) => element.scrollTo(1000, 0));
    expect((await figures.getByRole("rowheader").boundingBox()).x).toBeGreaterThan(0);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  });
});
