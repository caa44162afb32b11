import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { CHROMIUM, newPage, startBrowser } from "../support/browser.js";
import { waitFor } from "../support/wait.js";
import { serve } from "./dashboard-server.js";
import { NO_WORKERS, poolStatus } from "./fixtures.js";

describe.skipIf(!CHROMIUM)("the dashboard", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await startBrowser();
  });
  afterAll(() => browser?.close());

  it("shows names and error output as text, with no outside request and nothing that its policy forbids", async () => {
    const markup = '<img src="/x" onerror="document.title=1"><script>document.title=1</script>';
    const errorMode = { cause: `exit code 1: ${markup}`, sinceMs: 0, nextProbeAtMs: 0 };
    const batch = {
      id: "1",
      name: markup,
      pool: markup,
      state: "running",
      total: 2000,
      done: 1200,
      open: 760,
      assigned: 40,
    };
    const stragglers = [{ package: 17, node: markup, runningMs: 400_000 }];
    const { url } = await serve([poolStatus(markup, { limit: "error-mode", errorMode })], {
      batches: [{ ...batch, timeLeftMs: 600_000, endedAtMs: null, stragglers, warnings: [] }],
    });
    const { page, errors, requests } = await newPage(browser);
    const response = await page.goto(url);
    await page.getByText(errorMode.cause).waitFor();
    await page.getByText("1,200 of 2,000 done · 40 assigned · 760 open · about 10m left").waitFor();
    await page.getByText(`Stragglers: package 17 on ${markup} for 6m40s`).waitFor();
    await page.getByRole("button", { name: markup }).click();
    await page.locator("canvas").first().waitFor();

    expect(await page.locator("main img, main script").count()).toBe(0);
    expect(await page.title()).toBe("Poolwright");
    expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(requests.filter((request) => !request.startsWith(`${url}/`))).toEqual([]);
    expect(errors).toEqual([]);
  });

  it("is not green while a pool's tasks fail, and shows their count, rate and cause", async () => {
    const failures = { held: 120, rate: 2, share: 1, lastCause: "no such column" };
    const { url } = await serve([
      poolStatus("ocr", { limit: "failing-tasks", failures }),
      poolStatus("ct", { paused: true }),
    ]);
    const { page } = await newPage(browser);
    await page.goto(url);
    await page.getByText("120 failed").waitFor();
    expect(await page.locator(".health").allTextContents()).toEqual(["1 of 2 pools failing", "1 of 2 pools paused"]);
    await page.getByRole("button", { name: "ocr" }).first().click();
    await page.getByText("120 tasks failed for good; attempts fail at 2/s (100% of recent ones)").waitFor();
    await page.getByText("no such column").waitFor();
  });

  it("names the lines of a batch that have failed", async () => {
    const failures = [
      { package: 2, lines: { first: 11, last: 20 }, error: "the command exited with code 1\n<b>no</b>" },
    ];
    const batch = { id: "b", pool: "ct", state: "failed", total: 4, done: 2, failed: 2, endedAtMs: 1, failures };
    const { url } = await serve([poolStatus("ct")], { batches: [{ ...batch, stragglers: [], warnings: [] }] });
    const { page } = await newPage(browser);
    await page.goto(url);
    await page.getByText("1 more in poolwright batch status b").waitFor();
    expect(await page.locator(".batches p.bad").textContent()).toBe(
      "Failed: lines 11-20 in package 2: the command exited with code 1: <b>no</b>",
    );
  });

  it("lists the batches that ended last, however long ago they began", async () => {
    const ended = { pool: "ct", state: "done", total: 1, done: 1, stragglers: [], warnings: [] };
    const batches = [9, 2, 3, 4].map((endedAtMs, at) => ({ ...ended, id: `b${at}`, createdAtMs: at, endedAtMs }));
    const { url } = await serve([poolStatus("ct")], { batches });
    const { page } = await newPage(browser);
    await page.goto(url);
    await page.getByText("1 more in poolwright batch status").waitFor();
    expect(await page.locator(".batches b").allTextContents()).toEqual(["b0", "b3", "b2"]);
  });

  it("is steered by keyboard alone, and asks for the token when a control needs it", async () => {
    const { url, controls } = await serve([poolStatus("ct")], { token: "a-long-enough-token" });
    const { page } = await newPage(browser);
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.goto(url);
    await page.locator("canvas").first().waitFor();
    await press("Tab", "Tab", "Enter");
    await page.getByText("Its target is 3 workers of the 43 it could use, limited by its share.").waitFor();
    await press("Tab", "Enter");
    await page.getByLabel("server.token").fill("a-long-enough-token");
    expect(controls).toEqual([]);
    await press("Enter");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await page.getByRole("button", { name: "Pause", exact: true }).press("Enter");
    await press("Tab", "Tab", "7", "Enter");
    await waitFor("both controls", () => controls.length === 2);
    expect(controls).toContainEqual({ type: "pause", pool: "ct" });
    expect(controls).toContainEqual({
      type: "pin",
      pool: "ct",
      workers: 7,
      untilMs: expect.closeTo(Date.now() + 3_600_000, -6),
    });

    await page.getByRole("listbox", { name: "Nodes" }).press("ArrowRight");
    await page.getByText("n0: 2 × ct · free 12 cpu, 56 GB").waitFor();
    await page.getByRole("slider", { name: "Workers" }).press("Home");
    await page.locator('[role="slider"][aria-valuenow="0"]').waitFor();
  });

  it("fits 100 pools and 1,000 nodes on a narrow dark screen, trouble first", async () => {
    const busy = { workers: { ...NO_WORKERS, busy: 70 } };
    const pools = Array.from({ length: 99 }, (_, index) => poolStatus(`a-pool-with-a-rather-long-name-${index}`, busy));
    const { url } = await serve([...pools, poolStatus("zombie", { limit: "excluded" })], { nodes: 1000 });
    const { page } = await newPage(browser, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
    await page.goto(url);
    await page.getByText("93 others").waitFor();
    const names = page.locator("tbody th");
    expect(await names.count()).toBe(12);
    expect(await names.first().textContent()).toBe("zombie");
    expect(await page.locator(".tile").count()).toBe(1000);
    await page.getByLabel("Filter pools").fill("name-42");
    await waitFor("the filter", async () => (await names.count()) === 1);
    await names.getByRole("button").click();
    await page.locator(".explanation").waitFor();
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(16, 19, 24)");
  });

  it("lists starved and far-behind pools first, and tells long names apart", async () => {
    const name = (index) => `customer-documents-ingestion-and-classification-eu-west-${index}`;
    const empty = { ready: 0, inFlight: 0, workers: NO_WORKERS, target: 0, limit: "tasks", timeLeftMs: 0 } as const;
    const pools = Array.from({ length: 58 }, (_, index) => poolStatus(name(index), empty));
    pools.push(poolStatus(name(58), { ready: 172_800, timeLeftMs: 4 * 86_400_000 }));
    pools.push(poolStatus(name(59), { ...empty, ready: 900, limit: "share", timeLeftMs: null }));
    const { url } = await serve(pools);
    const { page } = await newPage(browser, { viewport: { width: 360, height: 740 } });
    await page.goto(url);
    await page.getByText("900 tasks and no worker").waitFor();
    await page.getByText("4d behind").waitFor();
    const backlogs = page.locator(".chart", { hasText: "Tasks ready" });
    await backlogs.getByText("sampled every 15s, largest 2 of 60").waitFor();
    const colors = await backlogs.locator(".swatch").evaluateAll((all) => all.map((one) => one.style.background));
    expect(colors).toEqual(["rgb(59, 130, 214)", "rgb(232, 136, 58)"]);
    const names = page.locator("tbody th span");
    expect((await names.allTextContents()).slice(0, 3)).toEqual([59, 58, 0].map(name));
    expect(await names.evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).length)).toBe(0);
    await page.getByRole("button", { name: name(59) }).click();
    await page
      .locator(".explanation")
      .getByRole("heading", { name: name(59) })
      .waitFor();
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  });

  it("shows one pool's decisions after 100 by others, and no others' history for a pool without samples", async () => {
    const { url, monitor, state } = await serve([poolStatus("ct")]);
    state.status = { ...state.status, pools: [...state.status.pools, poolStatus("new")] };
    const action = (pool: string, reason: string) => ({ kind: "started", pool, workers: 1, reason }) as const;
    monitor.journal.actions.append(Date.now(), action("new", "its first task came"));
    for (let count = 0; count < 120; count++) monitor.journal.actions.append(Date.now(), action("ct", "more tasks"));
    const { page } = await newPage(browser);
    await page.goto(url);
    await page.locator("canvas").first().waitFor();
    await page.getByRole("button", { name: "new" }).click();
    await page.getByText("its first task came").waitFor();
    await page.getByText("This pool has no history in this span.").waitFor();
    expect(await page.locator("canvas").count()).toBe(0);
  });

  it("keeps each pool's row on one line at a laptop's width, with room for its bar", async () => {
    const { url } = await serve([poolStatus("ct")]);
    const { page } = await newPage(browser);
    await page.goto(url);
    expect((await page.locator(".summary").boundingBox()).height).toBeLessThan(48);
    expect((await page.locator(".summary .bar").boundingBox()).width).toBeGreaterThan(80);
  });

  it("shows each team's use against its share and its max", async () => {
    const { url, state } = await serve([poolStatus("ct")]);
    state.status = { ...state.status, teams: [{ name: "search", use: 0.6, share: 0.25, max: 0.8 }] };
    const { page } = await newPage(browser, { viewport: { width: 360, height: 740 } });
    await page.goto(url);
    const teams = page.getByRole("region", { name: "Teams" });
    await teams.getByText("uses 60% of the cluster, with a share of 25% and a max of 80%").waitFor();
    const [bar, use, share, max] = await Promise.all(
      [".bar", ".bar .busy", ".bar .target", ".bar .barred"].map((part) => teams.locator(part).boundingBox()),
    );
    const marks = [use.x + use.width, share.x + share.width / 2, max.x];
    expect(marks.map((x) => Math.round((100 * (x - bar.x)) / bar.width))).toEqual([60, 25, 80]);
    const colorOf = (part: string) => teams.locator(part).evaluate((one) => getComputedStyle(one).backgroundColor);
    expect(await colorOf(".bar .target")).not.toBe(await colorOf(".bar .busy"));
  });

  it("puts dates on a week's axis, and round times on that of the oldest wait", async () => {
    const sampledAgoMs = Array.from({ length: 336 }, (_, index) => (335 - index) * 1_800_000);
    const { url } = await serve([poolStatus("ct", { oldestWaitMs: 55 * 60_000 })], { sampledAgoMs });
    const { page } = await newPage(browser);
    await page.addInitScript(`
      const { fillText } = CanvasRenderingContext2D.prototype;
      CanvasRenderingContext2D.prototype.fillText = function (...args) {
        (window.drawn ??= new Set()).add(args[0]);
        fillText.apply(this, args);
      };`);
    await page.goto(url);
    await page.getByRole("button", { name: "7d" }).click();
    await page.getByText("peak of each 30m").first().waitFor();
    await page.waitForFunction(
      () => [...(window.drawn ?? [])].filter((text) => /^\d+ \p{L}+$/u.test(text)).length >= 3,
    );
    expect(await page.evaluate(() => [...window.drawn].filter((text) => /^\d+m/.test(text)))).toEqual(["30m"]);
  });

  it("says when the daemon is a standby, stalled or unreachable, and then offers no control", async () => {
    const { url, state, app } = await serve([poolStatus("ct")]);
    const { page } = await newPage(browser);
    const pauseAll = page.getByRole("button", { name: "Pause all" });
    state.status = { ...state.status, role: "standby" };
    await page.goto(url);
    await page.getByText("This daemon is a standby.").waitFor();
    expect(await pauseAll.isDisabled()).toBe(true);
    state.status = { ...state.status, role: "leader", iteratedAtMs: Date.now() - 7_200_000 };
    await page.getByText("No iteration has seen the cluster for 2h").waitFor();
    expect(await pauseAll.isDisabled()).toBe(false);
    await app.close();
    await page.getByRole("alert").getByText("the daemon does not answer").waitFor();
    expect(await pauseAll.isDisabled()).toBe(true);
    expect(await page.locator("tbody th").textContent()).toBe("ct");
  });

  it("can be neither driven, read nor framed by another site's page", async () => {
    const { url, controls } = await serve([poolStatus("ct")]);
    const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<p>Hello"));
    await new Promise<void>((resolve) => site.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void site.close());
    const { page } = await newPage(browser);
    /** Gives what a page at `address` can read, after it has tried to pause every pool. */
    const tryFrom = async (address: string) => {
      await page.goto(address);
      return page.evaluate(async (daemon) => {
        const body = '{"type":"pause"}';
        const attempts = [
          fetch(`${daemon}/api/controls`, { method: "POST", body, headers: { "content-type": "application/json" } }),
          fetch(`${daemon}/api/controls`, { method: "POST", body, mode: "no-cors" }),
          ...["api/status", "api/dashboard/overview", "metrics"].map((path) => fetch(`${daemon}/${path}`)),
        ];
        return Promise.all(attempts.map((attempt) => attempt.then(({ ok }) => ok).catch(() => false)));
      }, url);
    };

    const { port } = site.address() as AddressInfo;
    for (const host of ["localhost", "127.0.0.1"]) expect(await tryFrom(`http://${host}:${port}`)).not.toContain(true);
    await page.setContent(`<iframe src="${url}"></iframe>`);
    expect(page.frames()[1].url()).toMatch(/^chrome-error:/);
    expect(controls).toEqual([]);

    expect(await tryFrom(url)).toEqual([true, false, true, true, true]);
    expect(controls).toEqual([{ type: "pause" }]);
  });
});
