import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { CHROMIUM, newPage, startBrowser } from "../support/browser.js";
import { OPENSSL, selfSignedCertificate } from "../support/certificate.js";
import { startDaemon } from "../support/daemon.js";
import { waitFor } from "../support/wait.js";
import { serve } from "./dashboard-server.js";
import { poolStatus } from "./fixtures.js";

const TOKEN = "a-long-enough-token";
const PHONE = { viewport: { width: 360, height: 640 } };
const POOL = { command: ["sleep", "600"], cpu: 0.1, memory: "16MB" };

describe.skipIf(!CHROMIUM)("the dashboard's controls", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await startBrowser();
  });
  afterAll(() => browser?.close());

  async function open(url: string, options = {}) {
    const { page } = await newPage(browser, options);
    await page.goto(url);
    const button = (name: string) => page.getByRole("button", { name, exact: true });
    const signIn = async (token: string) => {
      await page.getByLabel("server.token").fill(token);
      await button("Sign in").click();
    };
    return { page, button, signIn };
  }

  it("pause all once on a double click, count the pools that stay paused, and resume all", async () => {
    const daemon = await startDaemon({ pools: { a: POOL, b: POOL, c: POOL } });
    const { page, button } = await open(daemon.url);
    const health = page.getByRole("status");
    await button("Pause all").hover();
    for (const clickCount of [1, 2]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      await health.getByText("Paused").waitFor();
    }
    await button("a").click();
    await button("Resume").click();
    await health.getByText("2 of 3 pools paused").waitFor();
    await button("Resume all").click();
    await health.getByText("Live").waitFor();
    expect(await button("Resume all").count()).toBe(0);
  });

  it("do not say that a frozen daemon has not done what it then does", async () => {
    const daemon = await startDaemon({ pools: { a: POOL } });
    const { page, button } = await open(daemon.url);
    await page.getByText("Live").waitFor();
    daemon.child.kill("SIGSTOP");
    try {
      await button("Pause all").dispatchEvent("click");
      await page.getByText("No answer yet. The daemon may still carry this out.").waitFor();
    } finally {
      daemon.child.kill("SIGCONT");
    }
    await page.getByText("All pools are paused.").waitFor();
    await page.locator(".outcome").waitFor({ state: "detached" });
  });

  it("show no size for a pool whose worker.yml is invalid", async () => {
    const daemon = await startDaemon({ pools: { broken: "cpu: [" } });
    const { page, button } = await open(daemon.url);
    await button("broken").click();
    await page.getByText("Task time").waitFor();
    expect(await page.locator(".explanation").textContent()).not.toContain("0 cpu");
  });

  it("pin until a time of day, mark a pin that is not met, and refuse a huge one in plain words", async () => {
    const pin = { workers: 10, untilMs: Date.now() + 3_600_000 };
    const { url, controls } = await serve([poolStatus("ct", { pin }), poolStatus("ocr", { pin, paused: true })]);
    const { page, button } = await open(url, { timezoneId: "Asia/Kolkata" });
    await page.getByText("pin not met").waitFor();
    await page.getByText("pin waits on the pause").waitFor();
    await button("ct").click();
    await page.getByText(/^at 10 workers for another .*, until \d\d:\d\d; not met, as it gets 3$/).waitFor();
    await page.getByLabel("Pin at").fill("1e30");
    await button("Pin").click();
    await page.getByText(/Not done: .*workers: must be a whole number from 0 to 200,000$/).waitFor();
    await page.getByLabel("Pin at").fill("4");
    await page.getByLabel("How long").selectOption("until");
    await button("Pin").click();
    await waitFor("the pin", () => controls.length === 1);
    expect(new Date(controls[0].untilMs).toISOString()).toContain("T12:30:00.000Z");
  });

  it("ask for the token in sight, keep no wrong one, and leave no old error", async () => {
    const pools = Array.from({ length: 12 }, (_, index) => poolStatus(`p${index}`));
    const { url, controls } = await serve(pools, { token: TOKEN });
    const { page, button, signIn } = await open(url, PHONE);
    await button("p11").click();
    await button("Pause").click();
    const { y, height } = await page.getByRole("dialog").boundingBox();
    expect(y >= 0 && y + height <= PHONE.viewport.height).toBe(true);
    await signIn("two words");
    await page.getByText("Not signed in: a token has no spaces").waitFor();
    await signIn("wrong");
    await page.getByText("Not signed in: the token is not this daemon's").waitFor();
    await button("Cancel").click();
    await page.reload();
    await button("p11").click();
    await button("Pause").click();
    await signIn(TOKEN);
    await page.getByRole("dialog").waitFor({ state: "detached" });
    expect(await page.getByRole("alert").count()).toBe(0);
    await button("Pause").click();
    await waitFor("the control", () => controls.length === 1);
  });

  it("go on reading on loopback when the daemon's token has changed", async () => {
    const { url } = await serve([poolStatus("ct")], { token: TOKEN });
    const { page, button } = await open(url);
    await page.evaluate("sessionStorage.setItem('poolwright-token', 'the-old-one')");
    await page.reload();
    await button("ct").waitFor();
    expect(await page.getByRole("dialog").count()).toBe(0);
  });

  it.skipIf(!OPENSSL)("sign in over TLS, where reading needs the token too", async () => {
    const options = { token: TOKEN, tls: selfSignedCertificate(), host: "0.0.0.0" };
    const { url, controls } = await serve([poolStatus("ct")], options);
    expect(url).toMatch(/^https:/);
    const { page, button, signIn } = await open(url, { ignoreHTTPSErrors: true });
    await page.getByText("This daemon needs its").waitFor();
    expect(await button("ct").count()).toBe(0);
    await signIn(TOKEN);
    await button("Pause all").click();
    await waitFor("the control", () => controls.length === 1);
    await page.locator("canvas").first().waitFor();
  });

  it("come alive on a standby's page when it takes over, and go when it hands back", async () => {
    const { url, state, controls } = await serve([poolStatus("ct")]);
    const leading = state.status;
    const standby = { ...leading, role: "standby", iteratedAtMs: null, pools: [] } as const;
    state.status = standby;
    const { page, button } = await open(url);
    await page.getByText("This daemon is a standby.").waitFor();
    state.status = { ...standby, role: "leader" };
    await page.getByText("Waiting for the cluster").waitFor();
    expect(await page.getByText("No pools yet").count()).toBe(0);
    state.status = leading;
    await button("ct").click();
    await button("Pause").click();
    await waitFor("the control", () => controls.length === 1);
    state.status = standby;
    await button("Pause").waitFor({ state: "detached" });
    expect(await button("Pause all").isDisabled()).toBe(true);
  });
});
