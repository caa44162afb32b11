import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { TestProject } from "vitest/node";
import { ROOT } from "../support/files.js";
import { installPrograms } from "../support/programs.js";

/** Release 0.1.0. */
const COMMIT = "778c8b7";

/** From this repository's history, with the release's own dependencies. The build is kept for the next run. */
function buildRelease() {
  const folder = join(ROOT, ".cache/releases", COMMIT);
  const finished = join(folder, ".built");
  if (existsSync(finished)) return folder;
  console.error(`Building ${COMMIT} in ${folder}. RELEASED_CHECKOUT may name a built checkout instead.`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const archive = join(folder, "source.tar");
  execFileSync("git", ["archive", "--output", archive, COMMIT], { cwd: ROOT });
  execFileSync("tar", ["-xf", archive], { cwd: folder });
  // Its `prepare` script builds it.
  execFileSync("npm", ["ci", "--prefer-offline", "--no-audit", "--no-fund"], { cwd: folder, stdio: "inherit" });
  writeFileSync(finished, "");
  return folder;
}

export function setup({ provide }: TestProject) {
  installPrograms();
  provide("releasedMain", resolve(process.env.RELEASED_CHECKOUT ?? buildRelease(), "dist/src/cli/main.js"));
}
