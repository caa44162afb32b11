import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const BUNDLED_LIBRARIES = ["preact", "uplot"];

/** Each `browser/main.tsx` becomes `main.js` and `main.css` in the same folder under `dist`, beside its pages. */
function bundlePages() {
  const licences = BUNDLED_LIBRARIES.map((name) => `${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
  return build({
    entryPoints: [
      ...["main.tsx", "*.html", "*.svg"].map((file) => `src/**/browser/${file}`),
      "simulator/**/browser/main.tsx",
    ],
    loader: { ".html": "copy", ".svg": "copy" },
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
