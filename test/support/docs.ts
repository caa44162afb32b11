import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ROOT } from "./files.js";

const line = (cells: string[]) => `| ${cells.join(" | ")} |\n`;

/** The page's table with this heading must have exactly these rows. `vitest run -u` rewrites it. */
export async function expectTableInDocs(page: string, heading: string[], rows: string[][]) {
  const file = join(ROOT, "docs", page);
  const [before, after] = readFileSync(file, "utf8").split(line(heading));
  const table = `${line(heading)}|${"---|".repeat(heading.length)}\n${rows.map(line).join("")}`;
  await expect(before + table + after.replace(/^(\|.*\n)+/, "")).toMatchFileSnapshot(file);
}
