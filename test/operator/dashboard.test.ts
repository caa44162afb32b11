import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
// The built routes, because only they lie beside the bundled page.
import { registerMonitorRoutes } from "../../dist/src/server/routes/monitor.js";
import type { Control, PoolStatus, Scaler } from "../../src/scaler/api.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { createApp } from "../../src/server/app.js";
import { WorkerCredentials } from "../../src/server/credentials.js";
import { Monitor } from "../../src/server/monitor.js";
import { registerScalerRoutes } from "../../src/server/routes/scaler.js";
import { CHROMIUM, newPage, startBrowser } from "../support/browser.js";
import { waitFor } from "../support/wait.js";
import { fakeScaler, iterated, NO_WORKERS, poolStatus } from "./fixtures.js";

/** The daemon's server around a scaler that shows what a test tells it to. */
async function serve(pools: PoolStatus[], { nodes = 2, token = undefined, batches = [] } = {}) {
  const controls: Control[] = [];
  const scaler = { ...fakeScaler(pools, nodes), control: async (control: Control) => void controls.push(control) };
  const monitor = new Monitor({ stateDir: undefined, settings: () => DEFAULT_SCALER_SETTINGS, warn: () => {} });
  const { name: pool } = pools[0];
  monitor.observe({ type: "worker-started", atMs: 0, worker: "w", node: "n0", pool, reason: pool }, scaler);
  for (const agoMs of [60_000, 30_000, 0]) monitor.observe(iterated(Date.now() - agoMs, scaler.status()), scaler);
  const app = createApp({ host: "127.0.0.1", token, credentials: new WorkerCredentials(Buffer.from("key")) });
  registerScalerRoutes(app, { scaler: scaler as unknown as Scaler });
  registerMonitorRoutes(app, { monitor, scaler });
  app.get("/v1/batches", async () => ({ batches }));
  onTestFinished(() => app.close());
  return { app, controls, state: scaler.state, url: await app.listen({ host: "127.0.0.1", port: 0 }) };
}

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
