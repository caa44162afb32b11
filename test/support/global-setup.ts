import type { TestProject } from "vitest/node";
import { installPrograms } from "./programs.js";
import { usesSupport } from "./tiers.js";

/** Runs once before the system tests, which then run side by side. */
export async function setup({ vitest, provide }: TestProject) {
  installPrograms();
  if (!vitest.state.getPaths().some((file) => usesSupport(file, "shared-postgres.ts"))) return;
  // Not imported earlier, because it looks for its program as it loads.
  const { POSTGRES, startPostgres } = await import("./postgres.js");
  if (!POSTGRES) return;
  const { url, stop } = await startPostgres();
  provide("postgresUrl", url);
  return stop;
}
