import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { needed, onPath } from "./programs.js";

export const CHROMIUM = needed(
  onPath("chromium") ?? onPath("chromium-browser") ?? onPath("google-chrome"),
  "chromium",
  "install it with your package manager, or run .ci/install-programs",
);

/** Without these, Chromium calls its maker's servers at every start. */
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function startBrowser() {
  return chromium.launch({ executablePath: CHROMIUM, args: QUIET, timeout: 120_000 });
}

/** A page in a profile of its own, closed when the current test ends. `errors` gathers what its console complains of. */
export async function newPage(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  onTestFinished(() => context.close());
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  const errors: string[] = [];
  const requests: string[] = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  return { page, errors, requests };
}
