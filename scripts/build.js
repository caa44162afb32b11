import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { build } from "esbuild";

const BUNDLED_LIBRARIES = ["preact", "uplot"];

/** Each `browser/main.tsx` becomes `main.js` and `main.css` in the same folder under `dist`. */
function bundlePages() {
  const files = ["src", "simulator"].flatMap((root) => {
    try {
      return readdirSync(root, { recursive: true }).map((file) => join(root, file));
    } catch {
      return [];
    }
  });
  const licences = BUNDLED_LIBRARIES.map((name) => `${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
  return build({
    entryPoints: files.filter((file) => file.endsWith(`${sep}browser${sep}main.tsx`)),
    tsconfig: "tsconfig.browser.json",
    outbase: ".",
    outdir: "dist",
    bundle: true,
    minify: true,
    target: "es2022",
    footer: { js: `/*!\n${licences.join("\n\n")}\n*/` },
  });
}

const { status } = spawnSync("tsc", { stdio: "inherit" });
chmodSync("dist/src/cli/main.js", 0o755);
await bundlePages();
process.exitCode = status ?? 1;
