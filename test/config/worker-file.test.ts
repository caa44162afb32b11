import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { parseYaml } from "../../src/config/parsing/yaml-file.js";
import { readWorkerFile, workerFileSchema } from "../../src/config/pools/worker-file.js";
import { workerJsonSchema } from "../../src/config/pools/worker-json-schema.js";
import { loadSettings } from "../../src/config/settings/settings.js";
import { InputError } from "../../src/model/problems.js";
import { DEFAULT_SIZING } from "../../src/model/snapshot.js";
import { ROOT, tempFolder } from "../support/files.js";

const LEAST = "command: [node, w.js]\ncpu: 0.5\nmemory: 4GB\n";

function read(text: string, set: string[] = []) {
  return readWorkerFile(join(tempFolder({ "my pool/worker.yml": text }), "my pool/worker.yml"), loadSettings({ set }))
    .spec;
}

it("needs only a command, cpu and memory", () => {
  expect(read(LEAST)).toMatchObject({
    ...DEFAULT_SIZING,
    ...{ name: "my pool", queue: "my pool", command: ["node", "w.js"], pillSignal: "SIGTERM" },
    shape: { cpu: 0.5, memoryMb: 4096, gpu: 0 },
    source: { type: "embedded" },
    interruptible: undefined,
  });
});

it("reads every optional key", () => {
  const spec = read(`${LEAST}queue: q\nartifact: a.jar\ngpu: 1\nnodes: { disk: ssd }\nconcurrency: 4\nmin: 1\nmax: 9
fallback: 2\nweight: 2\nstartup: 1m\ntaskTime: 500ms\ninterruptible: no\npillSignal: usr1\ndeadline: 1h`);
  expect(spec).toMatchObject({
    ...{ queue: "q", artifact: join(spec.folder, "a.jar"), shape: { gpu: 1 }, nodeLabels: { disk: "ssd" } },
    ...{ concurrency: 4, min: 1, max: 9, fallback: 2, weight: 2, startupMs: 60_000, taskTimeMs: 500 },
    ...{ interruptible: false, pillSignal: "SIGUSR1", deadlineMs: 3_600_000 },
  });
});

it.each(["1,000,000", "1.000.000", "1_000_000", "1 000 000"])("reads the count %s, also between braces", (count) => {
  expect(read(`{ command: x, cpu: 1, max: ${count}, memory: 1 }`).max).toBe(1_000_000);
});

it("passes on arguments and variables as they were written", () => {
  const spec = read("command: [run, 007, 1e3, no]\ncpu: 1\nmemory: 1\nenv: { V: 1.10, __proto__: x }");
  expect(spec.command).toEqual(["run", "007", "1e3", "no"]);
  expect(Object.entries(spec.env)).toEqual([
    ["V", "1.10"],
    ["__proto__", "x"],
  ]);
});

it.each([
  ["node w.js --fast", ["node", "w.js", "--fast"]],
  ['node "a;b.js" $HOME', ["/bin/sh", "-c", 'exec node "a;b.js" $HOME']],
  ["cd x && exec node w.js", ["/bin/sh", "-c", "cd x && exec node w.js"]],
  ["A=1 node w.js", ["/bin/sh", "-c", "A=1 node w.js"]],
])("runs the line %s so that the pill reaches the program where it can", (line, command) => {
  expect(read(`command: ${line}\ncpu: 1\nmemory: 1`).command).toEqual(command);
});

it("inherits a queue source only of its own type", () => {
  const set = ["queues.type=rabbitmq", "queues.url=http://127.0.0.1:1"];
  expect(read(`${LEAST}source: { vhost: v }`, set).source).toEqual({
    type: "rabbitmq",
    url: "http://127.0.0.1:1",
    vhost: "v",
  });
  expect(read(`${LEAST}source: embedded`, set).source).toEqual({ type: "embedded" });
  expect(() => read(`${LEAST}source: redis`, set)).toThrow("source.url: is missing");
});

it("changes its launch revision only with what a worker is launched with", () => {
  const revision = (text: string) => read(text).launchRevision;
  expect(revision(`# note\n${LEAST}max: 3\nenv: { B: 2, A: 1 }`)).toBe(revision(`${LEAST}env: { A: 1, B: 2 }`));
  expect(revision(`${LEAST}env: { A: 2 }`)).not.toBe(revision(`${LEAST}env: { A: 1 }`));
  expect(revision("template: { job: j, adoptedCount: 3 }")).toBe(revision("template: j"));
});

it.each([
  ["a byte-order mark and CRLF", `\uFEFF${LEAST.replaceAll("\n", "\r\n")}`],
  ["CR alone", LEAST.replaceAll("\n", "\r")],
  ["spaces, case and a decimal comma", '---\n\ncommand :  [ node , w.js ] \ncpu: 0,5  \nmemory: " 4 gib "\n\n'],
  ["a decimal comma between braces", "{ command: [node, w.js], cpu: 0,5,memory: 4,0GB }"],
  ["no-break spaces at the ends of lines", `${LEAST}queue\u00a0: my pool\u00a0\n`],
  ["a closing ---", `---\n${LEAST}---\n# end\n`],
  ["keys left empty", `${LEAST}env:\nmax:\n`],
  ["JSON", '{"command": ["node", "w.js"], "cpu": "500m", "memory": 4096}'],
  ["a merged anchor", "<<: &shape { cpu: 0.5, memory: 4G }\ncommand: node w.js"],
])("reads a file with %s as the clean one", (_, text) => {
  expect({ ...read(text), folder: "", fileRevision: "" }).toEqual({ ...read(LEAST), folder: "", fileRevision: "" });
});

it("has every key in the manual and in the JSON Schema", () => {
  const keys = Object.keys(workerFileSchema.shape);
  const manual = readFileSync(join(ROOT, "docs/pools.md"), "utf8");
  expect(keys.filter((key) => !manual.includes(`| \`${key}\` |`))).toEqual([]);
  expect(workerJsonSchema()).toMatchObject({
    additionalProperties: false,
    properties: Object.fromEntries(keys.map((key) => [key, { description: expect.any(String) }])),
  });
});

it("has a JSON Schema that tells an editor of values that cannot be right", () => {
  const schema = z.fromJSONSchema({ ...workerJsonSchema(), anyOf: undefined });
  const accepts = (fields: object) => schema.safeParse(fields).success;
  const right = [{ cpu: "500m" }, { memory: "4 GiB" }, { max: "unlimited" }, { startup: 0 }, { taskTime: "PT1M" }];
  const wrong = [{ memory: "lots" }, { max: "many" }, { min: -1 }, { min: 1.5 }, { startup: 20 }, { cpu: true }];
  expect([right.filter((fields) => !accepts(fields)), wrong.filter(accepts)]).toEqual([[], []]);
});

describe("a bad file", () => {
  const aliasBomb = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join("\n");

  it.each([
    [`${LEAST}memroy: 1`, 'worker.yml:4: unknown key "memroy"; did you mean "memory"?'],
    [`${LEAST}tasktime: 1s`, 'did you mean "taskTime"?'],
    [`${LEAST}source:\n  typ: redis`, 'worker.yml:5: source: unknown key "typ"; did you mean "type"?'],
    [`${LEAST}startup: 20`, 'worker.yml:4: startup: "20" needs a unit'],
    [`${LEAST}min: 3\nmax: 2`, "worker.yml:4: min: 3 is above max, 2"],
    [`${LEAST}max: 1.5`, "must be a whole number"],
    [`${LEAST}max: 1.000`, 'worker.yml:4: max: "1.000" is ambiguous'],
    [`${LEAST}env:\n  PASSWORD: !abc`, "worker.yml:5: a value that starts with ! needs quotes"],
    [`${LEAST}env:\n\u00a0\u00a0max: 3`, "worker.yml:5: is indented with no-break spaces"],
    [`queue: "ocr\n${LEAST}`, "worker.yml:1: is not valid YAML: Missing closing"],
    [`${LEAST}---\n---\nmax: 1`, "more than one YAML document"],
    [`${LEAST}cpu: 1`, 'worker.yml:4: the key "cpu" appears twice'],
    [`${LEAST}template: j`, "command: conflicts with template"],
    [`${LEAST}deadline: 13h`, "longer than tasks.max-duration"],
    [`${LEAST}pillSignal: KILL`, "cannot catch SIGKILL"],
    ["command: []\ncpu: 1\nmemory: 1", "command: is missing"],
    ["command: x\ncpu: 0\nmemory: 1", "cpu: must be more than 0"],
    ["command: x\ncpu: 1", "memory: is missing"],
    [`My pool\n${LEAST}`, 'worker.yml:1: is not "key: value"'],
    [`${LEAST}env:\n\tA: 1`, "worker.yml:5: is not valid YAML: Tabs"],
    [`${LEAST}---\n${LEAST}`, "more than one YAML document"],
    ["# nothing", "is empty"],
    ["- a", "must be a mapping"],
    [`env: ${"[".repeat(30)}${"]".repeat(30)}`, "limit of 20 levels"],
    [`env: ${"[".repeat(100_000)}`, "limit of 20 levels"],
    [`k0: &a0 [x]\n${aliasBomb}`, "limit of 10000 aliases"],
    [`${LEAST}env: { GLOB: *.png }`, "worker.yml:4: a value that starts with * needs quotes"],
    [`${LEAST}env: &e { A: *e }`, "env.A: must be a single value"],
    [`#${" ".repeat(2 ** 20)}`, "limit of 1 MB"],
  ])("is refused with the cause, case %#", (text, cause) => {
    expect(() => read(text)).toThrow(cause);
  });

  it("has its wrong values, missing keys and conflicts listed at once, and each once", () => {
    expect(() => read("cpu: x\nmin: 5\nmax: 2")).toThrow(
      /^.*:1: cpu: "x" .*\n.*command: is missing.*\n.*memory: is missing\n.*:2: min: 5 is above max, 2$/,
    );
    expect(() => read(`${LEAST}min: 5\nmax: -1`)).toThrow(/^.*max: must be at least 0.*$/);
  });

  it.each(['"hunter2', "*hunter2", "a: hunter2", "|hunter2", "@hunter2", '"\\xhunter2"', "[hunter2]"])(
    "does not quote the secret in %s",
    (value) => {
      expect(() => read(`${LEAST}env:\n  PASSWORD: ${value}\n`)).toThrow(/^(?!.*hunter2).*worker\.yml/s);
    },
  );

  it("gives an InputError, whatever it holds", () => {
    const keys = [...Object.keys(workerFileSchema.shape), "open", "close", "at", "job", "__proto__", "<<"];
    const pieces = [...keys.map((key) => `${key}: `), ..."\n\n\n-[]{},*&!?|'\" 1x", "  ", "5s", "null", "UTC", "06:30"];
    const texts = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 14 });
    const property = fc.property(fc.constantFrom("", LEAST), texts, (start, rest) => {
      try {
        parseYaml(start + rest, "worker.yml", workerFileSchema);
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    });
    fc.assert(property, { seed: 4, numRuns: 1000 });
  });
});
