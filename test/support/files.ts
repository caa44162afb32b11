import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished, type TestContext } from "vitest";

export const ROOT = resolve(import.meta.dirname, "../..");

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A folder with these files, removed when the current test ends. */
export function tempFolder(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  writeFiles(folder, files);
  return folder;
}

/** Reference data that belongs to others and lies beside the checkout. Without it the test skips. */
export function referenceData(context: TestContext, path: string) {
  const file = resolve(ROOT, "../shared", path);
  context.skip(!existsSync(file), `needs the reference data ${path}, which is not part of the project`);
  return file;
}
