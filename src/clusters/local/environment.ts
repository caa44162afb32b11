import { mkdirSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { replaceUnflushed } from "../../files/replace.js";

const DAEMON_ONLY = /^(POOLWRIGHT_.*|NOMAD_(TOKEN|HTTP_AUTH|CLIENT_KEY))$/i;
const PUBLIC = /^(PATH|POOLWRIGHT_(POOL|WORKER_ID|URLS?|NODE|QUEUE|QUEUE_TYPE))$/;
/** Shorter values, such as `de` or `true`, would match ordinary words. */
const MIN_SECRET_LENGTH = 8;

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

/** Puts `$NAME` where a worker has printed the value of one of its variables, which may be a secret. */
export function withoutValues(text: string, variables: Variables): string {
  return Object.entries(variables)
    .filter(([name, value]) => value.length >= MIN_SECRET_LENGTH && !PUBLIC.test(name))
    .sort(([, a], [, b]) => b.length - a.length)
    .reduce((rest, [name, value]) => rest.replaceAll(value, () => `$${name}`), text);
}
