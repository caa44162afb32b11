import { expect, it, onTestFinished } from "vitest";
import { CHROMIUM, newPage, startBrowser } from "../support/browser.js";
import { startCli } from "../support/cli.js";
import { waitFor } from "../support/wait.js";

it.skipIf(!CHROMIUM)(
  "shows the demo rebalance, explains a pool, and holds it when paused",
  { timeout: 300_000 },
  async () => {
    const browser = await startBrowser();
    onTestFinished(() => browser.close());
    const { page, errors } = await newPage(browser);
    const { output } = startCli(["demo"]);
    await page.goto(await waitFor("the demo's address", () => /Dashboard: (\S+)/.exec(output.stdout)?.[1]));
    const row = (pool: string) => page.locator("tbody", { has: page.getByRole("button", { name: pool, exact: true }) });
    const workers = async (pool: string) => Number.parseInt(await row(pool).locator(".count").innerText(), 10);
    const target = async (pool: string) => Number((await row(pool).locator(".count").innerText()).split("/")[1]);
    const decisions = page.getByRole("region", { name: "Recent decisions" });

    await decisions.getByText("started 8 workers").waitFor();
    await waitFor(
      "reports to take workers from images",
      async () => (await workers("reports")) > 0 && (await workers("images")) < 8,
    );
    await decisions
      .getByRole("listitem")
      .filter({ hasText: /^[\d:]+imagespilled/ })
      .first()
      .waitFor();

    await row("images").getByRole("button", { name: "images" }).click();
    const explanation = page.getByRole("region", { name: "Explanation of images" });
    await explanation.getByText(/^Its target is \d+ workers?.*, limited by /).waitFor();
    await explanation.getByText("To change it").waitFor();

    await explanation.getByRole("button", { name: "Pause" }).click();
    await row("images").getByText("a pause", { exact: true }).waitFor();
    // The pin would resize the pool, so a target that stays shows that the pause holds it.
    const held = await target("images");
    const pinned = held > 0 ? 0 : 1;
    await explanation.getByLabel("Pin at").fill(`${pinned}`);
    await explanation.getByRole("button", { name: "Pin", exact: true }).click();
    await explanation.getByText("for another").waitFor();
    const iteratedAtMs = async () => (await (await page.request.get(`${page.url()}api/status`)).json()).iteratedAtMs;
    const pinnedAtMs = await iteratedAtMs();
    await waitFor("some iterations", async () => (await iteratedAtMs()) > pinnedAtMs + 3000);
    expect(await target("images")).toBe(held);

    await explanation.getByRole("button", { name: "Resume" }).click();
    await waitFor("the pin to take effect", async () => (await workers("images")) === pinned);
    expect(errors).toEqual([]);
  },
);
