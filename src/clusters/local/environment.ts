import { mkdirSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { replaceUnflushed } from "../../files/replace.js";

const DAEMON_ONLY = /^(POOLWRIGHT_.*|NOMAD_(TOKEN|HTTP_AUTH|CLIENT_KEY))$/i;

type Variables = Readonly<Record<string, string>>;

const packageFolder = dirname(createRequire(import.meta.url).resolve("poolwright/package.json"));

/** The programs of this installation that every worker finds on its PATH. */
export const OWN_PROGRAMS: Variables = {
  node: process.execPath,
  poolwright: join(packageFolder, "dist/src/cli/main.js"),
};

export function linkOwnPrograms(binFolder: string): void {
  mkdirSync(binFolder, { recursive: true, mode: 0o700 });
  for (const [name, target] of Object.entries(OWN_PROGRAMS)) {
    // Replaced in one step, because adopted workers may be using it.
    replaceUnflushed(join(binFolder, name), (draft) => symlinkSync(target, draft));
  }
}

/** Our programs come first, unless the pool has chosen a PATH of its own. */
export function workerEnvironment(own: Variables, binFolder: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !DAEMON_ONLY.test(name));
  const folders = own.PATH ? [own.PATH, binFolder] : [binFolder, process.env.PATH ?? "/usr/bin:/bin"];
  return { ...Object.fromEntries(inherited), ...own, PATH: folders.join(delimiter) };
}
