import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** A path inside the package, whether this runs from the sources, from `dist` or installed. */
export function packagePath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve("poolwright/package.json")), ...parts);
}
