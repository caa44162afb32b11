import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const TESTS = resolve(import.meta.dirname, "..");

/** Whether a test file imports one of these files of `test/support`, by itself or through its helpers. */
export function usesSupport(testFile: string, ...names: string[]) {
  const reached = new Set([testFile]);
  for (const file of reached) {
    for (const [, path] of readFileSync(file, "utf8").matchAll(/^(?!import type).*from "(\.[^"]+)\.js";$/gm)) {
      const helper = resolve(dirname(file), `${path}.ts`);
      if (helper.startsWith(TESTS) && existsSync(helper)) reached.add(helper);
    }
  }
  return names.some((name) => reached.has(join(TESTS, "support", name)));
}

const all = readdirSync(TESTS, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".test.ts"))
  .map((name) => join(TESTS, name));

/** A file's imports decide its tier, so that none can be in the wrong one: `cli.ts` is the build, `programs.ts` a service. */
export const SYSTEM_TESTS = all.filter((file) => usesSupport(file, "cli.ts", "programs.ts"));

/** These run whole simulations, or try many random cases and say so in their names. */
const SLOW_NAME = /\/simulator\/[^/]+$|\b(properties|seeds|endurance|quality|slow)\.test\.ts$/;
export const SLOW_TESTS = all.filter((file) => SLOW_NAME.test(file) && !SYSTEM_TESTS.includes(file));
