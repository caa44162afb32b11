import { expect, it } from "vitest";
import { replacesEntrypoint, withEntrypointAdvice } from "../../src/clusters/entrypoint.js";
import { poolSpec } from "../contracts/pool-spec.js";

const poolOf = (word: string, fields = {}) => poolSpec("ocr", { image: "ocr:7", command: [word, "-v"], ...fields });

it.each(["--lang", "worker.py", "/app/main.mjs", "ocr.jar", "Worker.dll", "queue:work", "mode=fast", "/etc/ocr.yml"])(
  "a command that begins with %s goes to the ENTRYPOINT, as in 0.1.0, unless the pool says otherwise",
  (word) => {
    expect(replacesEntrypoint(poolOf(word))).toBe(false);
    expect(replacesEntrypoint(poolOf(word, { clusterOptions: { keepEntrypoint: false } }))).toBe(true);
  },
);

it.each(["ocr", "python3.12", "/bin/sh", "./run.sh", "poolwright"])("%s is run in place of the ENTRYPOINT", (word) => {
  expect(replacesEntrypoint(poolOf(word))).toBe(true);
});

const failure = (detail: string, pool = poolOf("work")) =>
  withEntrypointAdvice({ id: "w", pool: "ocr", phase: "failed", detail }, [pool]).detail;

it.each([
  'unable to start container process: exec: "work": executable file not found in $PATH: unknown',
  "crun: executable file `work` not found in $PATH",
  'exec: "/work": stat /work: no such file or directory',
  "Container exited with status 127",
  "Exit Code: 126",
])("a failure with %s names keepEntrypoint, where the ENTRYPOINT was replaced", (detail) => {
  expect(failure(detail)).toMatch(/"work" was run in place of the image's ENTRYPOINT.*keepEntrypoint: true/);
  expect(failure(detail, poolOf("work", { clusterOptions: { keepEntrypoint: true } }))).toBe(detail);
  expect(failure(detail, poolOf("work", { image: undefined }))).toBe(detail);
});

it("a program that ran and failed gets no such advice", () => {
  expect(failure("Exit Code: 1")).toBe("Exit Code: 1");
});
