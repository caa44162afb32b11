import { readdirSync, readFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { basename, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { CLUSTER_TYPES } from "../src/clusters/registry.js";
import { SOURCES } from "../src/queues/registry.js";
import { ROOT } from "./support/files.js";

const CORE = ["model", "planner", "ports", "scaler"];

/** The parts that each part may import, besides itself. A new folder under `src` needs a line here. */
const MAY_IMPORT = {
  model: [],
  protocol: [],
  files: [],
  planner: ["model"],
  ports: ["model"],
  scaler: ["model", "planner", "ports"],
  http: ["model", "scaler"],
  sql: ["model", "http"],
  worker: ["model", "http", "protocol"],
  config: [...CORE, "http", "clusters", "queues"],
  journal: [...CORE, "sql"],
  logs: [...CORE, "files", "config"],
  clusters: [...CORE, "files", "http", "config", "queues", "state"],
  tasks: [...CORE, "http", "config", "protocol", "sql", "queues"],
  state: [...CORE, "files", "sql"],
  queues: [...CORE, "sql", "http", "tasks", "config", "protocol"],
  server: [...CORE, "logs", "config", "clusters", "journal", "tasks", "protocol", "queues"],
  batch: [...CORE, "files", "http", "config", "state", "tasks", "protocol", "worker", "server"],
  daemon: [...CORE, "logs", "files", "config", "clusters", "queues", "state", "tasks", "batch", "server"],
  simulator: [...CORE, "files", "config", "journal", "tasks", "server", "queues"],
};
/** These wire the other parts together. */
const ENTRY_POINTS = ["cli", "index.ts"];

const STATIC_IMPORT = /^(?:import|export)( type)?(?: [\w\s{},*]+ from)? "([^"]+)";$/gm;
const DYNAMIC_IMPORT = /\bimport\(()"([^"]+)"\)/g;

const sources = new Map(
  ["src", "simulator"]
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, `${name}`)))
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => [file, readFileSync(join(ROOT, file), "utf8")]),
);

const partOf = (file: string) => file.replace(/^src\//, "").split("/")[0];
const isOurs = (target: string) => /^(src|simulator|test|bench)\//.test(target);

/** `to` is a file of ours, or a package. */
const imports = [...sources].flatMap(([from, text]) =>
  [...text.matchAll(STATIC_IMPORT), ...text.matchAll(DYNAMIC_IMPORT)].map(([, typeOnly, specifier]) => ({
    from,
    to: specifier.startsWith(".") ? join(dirname(from), specifier).replace(/\.js$/, ".ts") : specifier,
    isLoaded: !typeOnly,
  })),
);

const offenders = (isWrong: (edge: (typeof imports)[number]) => boolean) =>
  imports.filter(isWrong).map(({ from, to }) => `${from} imports ${to}`);

/** Every file and package that loading `file` can load, and with `types` those that compiling it needs. */
function loadedBy(file: string, { types = false } = {}) {
  const loaded = new Set<string>();
  const visit = (importer: string) => {
    for (const { from, to, isLoaded } of imports) {
      if (from !== importer || !(isLoaded || types) || loaded.has(to)) continue;
      loaded.add(to);
      visit(to);
    }
  };
  visit(file);
  return [...loaded];
}

describe("imports", () => {
  it("are all seen by this test", () => {
    const statements = [...sources.values()].flatMap(
      (text) => text.match(/^import |^export .* from "|\bimport\("/gm) ?? [],
    );
    expect(imports.length).toBeGreaterThanOrEqual(statements.length);
    expect(loadedBy("src/worker/index.ts")).toEqual(expect.arrayContaining(["src/http/client.ts", "amqplib"]));
  });

  it("point inwards", () => {
    const mayImport = (part: string, other: string) =>
      part === other || MAY_IMPORT[part]?.includes(other) || (ENTRY_POINTS.includes(part) && other in MAY_IMPORT);
    expect(offenders(({ from, to }) => isOurs(to) && !mayImport(partOf(from), partOf(to)))).toEqual([]);
  });

  it("keep each cluster's adapter apart from the others", () => {
    const adapterOf = (file: string) => /^src\/clusters\/(\w+)\//.exec(file)?.[1];
    expect(offenders(({ from, to }) => adapterOf(from) && adapterOf(to) && adapterOf(from) !== adapterOf(to))).toEqual(
      [],
    );
  });

  it("reach a cluster's folder only through the registry, which loads its adapter on demand", () => {
    const folderOf = (file: string) => /^src\/clusters\/\w+\//.exec(file)?.[0];
    const isOutsider = (file: string) => !folderOf(file) && file !== "src/clusters/registry.ts";
    expect(offenders(({ from, to }) => folderOf(to) && isOutsider(from))).toEqual([]);
    const eager = imports.filter(({ from, to }) => from === "src/clusters/registry.ts" && to.endsWith("/backend.ts"));
    const clients = eager.flatMap(({ to }) => loadedBy(to)).filter((file) => /^src\/http\/|\/cluster\.ts$/.test(file));
    expect(clients).toEqual([]);
  });

  it("are not bypassed by asking which cluster it is", () => {
    const name = `"(${CLUSTER_TYPES.join("|")})"`;
    const asks = new RegExp(`[=!]== ${name}|${name} [=!]==|case ${name}|instanceof \\w+Cluster\\b`);
    const files = [...sources].filter(([file, text]) => !/^src\/clusters\/\w+\//.test(file) && asks.test(text));
    expect(files.map(([file]) => file)).toEqual([]);
  });

  it("keep each queue source apart, and load its client only when it is opened", () => {
    const folderOf = (file: string) => new RegExp(`^src/queues/(${Object.keys(SOURCES).join("|")})/`).exec(file)?.[1];
    // The daemon hands its own task store to the source that reads it.
    const isAllowed = (from: string, to: string) => from === "src/queues/registry.ts" || to.endsWith("/stored.ts");
    expect(
      offenders(({ from, to }) => folderOf(to) && folderOf(to) !== folderOf(from) && !isAllowed(from, to)),
    ).toEqual([]);
    const eager = new Set(["src/queues/registry.ts"]);
    for (const file of eager) {
      const loadsLater = (to: string) => sources.get(file)?.includes(`import("./${basename(to, ".ts")}.js")`);
      for (const { from, to, isLoaded } of imports) if (from === file && isLoaded && !loadsLater(to)) eager.add(to);
    }
    expect([...eager]).toContain("src/queues/redis/bullmq/kind.ts");
    expect([...eager].filter((to) => /^(ioredis|amqplib|pg|axios|@|src\/(http|sql)\/)/.test(to))).toEqual([]);
  });

  it("give the model no package, and the planner and the scaler no I/O", () => {
    const pure = { model: [], ports: [], planner: ["tinyqueue"], scaler: ["zod", "p-limit", "node:util"] };
    expect(
      offenders(({ from, to, isLoaded }) => isLoaded && !isOurs(to) && pure[partOf(from)]?.includes(to) === false),
    ).toEqual([]);
  });

  it("are not bypassed by a global clock, randomness or process in the model, the planner or the scaler", () => {
    const impure =
      /\b(Date\.now|new Date\(\)|Math\.random|(performance|process|console|crypto)\.\w|(fetch|setTimeout|setInterval)\()/;
    const files = [...sources].filter(([file, text]) => CORE.includes(partOf(file)) && impure.test(text));
    expect(files.map(([file]) => file)).toEqual([]);
  });

  it.each(["worker/index", "cli/commands/worker", "cli/commands/once", "cli/commands/supervise"])(
    "of %s load nothing of the daemon",
    (name) => {
      const allowed =
        /^(src\/(worker|model|http|protocol)\/|src\/cli\/(trailing-)?command\.ts$|node:|axios$|amqplib$|p-limit$)/;
      expect(loadedBy(`src/${name}.ts`).filter((target) => !allowed.test(target))).toEqual([]);
    },
  );

  it("name only packages that are installed with ours, except in what is bundled for the browser", () => {
    const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    const isInstalled = (to: string) =>
      /^(@[^/]+\/)?[^/]+/.exec(to)[0] in dependencies || builtinModules.includes(to.replace("node:", ""));
    expect(
      offenders(({ from, to, isLoaded }) => isLoaded && !isOurs(to) && !from.includes("/browser/") && !isInstalled(to)),
    ).toEqual([]);
  });

  it("form no cycle, not even of types", () => {
    expect([...sources.keys()].filter((file) => loadedBy(file, { types: true }).includes(file))).toEqual([]);
  });
});
