import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type { Problem } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { aboutPool, failure, warning } from "../problems.js";
import { shellWarnings } from "../shell-command.js";
import { OWN_PROGRAMS } from "./environment.js";

/** Why the local cluster cannot run a pool at all. */
export function unsupported({ template, image }: PoolSpec): string | undefined {
  if (template) return "the local cluster has no job to clone as a template; give it a command, cpu and memory";
  if (image) return "the local cluster runs no images; drop image, or make the container engine's run its command";
  return undefined;
}

export function checkPool(pool: PoolSpec): Problem[] {
  const cause = unsupported(pool);
  if (cause) return [failure(aboutPool(pool, cause))];
  const command = pool.command ?? [];
  const program = command[0] ?? "";
  if (!canRun(program, pool)) {
    const place = program.includes("/") ? `at ${resolve(pool.folder, program)}` : `called ${program} on PATH`;
    return [failure(aboutPool(pool, `there is no executable file ${place}`))];
  }
  return shellWarnings(command).map((text) => warning(aboutPool(pool, text)));
}

function canRun(program: string, { folder, env }: PoolSpec): boolean {
  if (Object.hasOwn(OWN_PROGRAMS, program)) return true;
  const folders = program.includes("/") ? ["."] : (env.PATH ?? process.env.PATH ?? "").split(delimiter);
  return folders.some((candidate) => isExecutable(resolve(folder, candidate, program)));
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
