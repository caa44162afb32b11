import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "./support/files.js";

const read = (file: string) => readFileSync(join(ROOT, file), "utf8");
const filesIn = (folder: string, ending: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

const MANUAL = filesIn("docs", ".md");
const PAGES = ["README.md", "CONTRIBUTING.md", ...MANUAL, ...filesIn("src", ".md"), ...filesIn("test", ".md")];

const proseOf = (page: string) => read(page).replace(/^```.*?^```/gms, "");

/** As GitHub makes them from headings. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page: string) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([text, path, anchor]) => ({
    text,
    file: path ? normalize(join(dirname(page), path)) : page,
    anchor,
  }));

it("has no link to a file or a heading that does not exist", () => {
  const broken = PAGES.flatMap((page) =>
    linksOf(page)
      .filter(({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)))
      .map(({ text }) => `${page}: ${text}`),
  );
  expect(broken).toEqual([]);
});

it("links every page of the manual from the README", () => {
  const linked = linksOf("README.md").map(({ file }) => file);
  expect(MANUAL.filter((page) => !linked.includes(page))).toEqual([]);
});

it("names only pages that exist in the source and the examples", () => {
  const files = [...filesIn("src", ".ts"), ...filesIn("config", ".properties"), ...filesIn("charts", ".yaml")];
  const named = files.flatMap((file) => read(file).match(/\bdocs\/[\w/-]+\.md/g) ?? []);
  expect(named.length).toBeGreaterThan(0);
  expect(named.filter((page) => !MANUAL.includes(page))).toEqual([]);
});

it("quotes only messages that the source has on the troubleshooting page", () => {
  const source = filesIn("src", ".ts").map(read).join("\n");
  const quoted = read("docs/troubleshooting.md").match(/(?<=^\| `)[^`]+(?=` \|)/gm) ?? [];
  expect(quoted.length).toBeGreaterThan(0);
  expect(quoted.filter((message) => !source.includes(message))).toEqual([]);
});
