import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { nearest } from "../../src/config/parsing/nearest.js";
import { InputError } from "../../src/model/problems.js";
import { packagePath } from "../package-path.js";

const FOLDER = packagePath("config/scenarios");

/** The scenarios that ship with Poolwright. */
export function scenarioNames(): string[] {
  return readdirSync(FOLDER)
    .filter((file) => file.endsWith(".yml"))
    .map((file) => basename(file, ".yml"))
    .sort();
}

/** `given` is a file, a folder that holds a `scenario.yml`, or the name of a scenario that ships with Poolwright. */
export function locateScenario(given: string): { file: string; name: string } {
  const inFolder = join(given, "scenario.yml");
  const shipped = scenarioNames().includes(given) && join(FOLDER, `${given}.yml`);
  const isFile = existsSync(given) && !statSync(given).isDirectory();
  const file = isFile ? given : existsSync(inFolder) ? inFolder : shipped || (existsSync(given) ? inFolder : given);
  if (file === given && !isFile && /^[\w-]+$/.test(given)) {
    throw new InputError(
      `there is no file or scenario "${given}"; did you mean "${nearest(given, scenarioNames())}"? See poolwright simulate --list.`,
    );
  }
  const stem = basename(file, extname(file));
  return { file, name: stem === "scenario" ? basename(dirname(resolve(file))) : stem };
}
