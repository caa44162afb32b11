import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseLocalNodes } from "../../src/clusters/local/nodes.js";
import { parseFutureMoment } from "../../src/config/parsing/moment.js";
import { parseHeadroom, parseNodeSelector } from "../../src/config/settings/nodes.js";
import { InputError } from "../../src/model/problems.js";
import { exactDuration, parseCpu, parseDuration, parseMemory, parseNumber } from "../../src/model/units.js";

describe("durations", () => {
  it.each([
    ...[
      ["500ms", 500],
      ["5s", 5000],
      ["1.5m", 90_000],
      ["12h", 43_200_000],
      ["1h30m", 5_400_000],
      ["PT1M", 60_000],
    ],
    ...[
      ["0", 0],
      ["1.1s", 1100],
      [" 5 S ", 5000],
      ["1h 30 min", 5_400_000],
      ["1,5h", 5_400_000],
      ["P1DT1H", 90_000_000],
    ],
  ])("reads %s", (text, ms) => {
    expect(parseDuration(text)).toBe(ms);
  });

  it("asks for the unit of a bare number, unless it is told that it is ms", () => {
    expect(() => parseDuration(30)).toThrow('"30" needs a unit, such as 30s');
    expect(parseDuration("30", { bareIsMs: true })).toBe(30);
  });

  it.each(["", "s", "5x", "5GB", "-5s", "1h30", "30m1h", "5s5s", "P1M", "PT", "P1DT", "1e99s", "NaNs", "1,500ms"])(
    "refuses %j",
    (text) => {
      expect(() => parseDuration(text)).toThrow(InputError);
    },
  );

  it("writes any duration so that it reads back exactly", () => {
    const property = fc.property(fc.double({ min: 0, max: 1e13, noNaN: true }), (ms) => {
      expect(parseDuration(exactDuration(ms))).toBe(ms);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

it("reads memory in powers of 1024, and a bare number as MB", () => {
  const texts = ["512MB", "4GB", "4G", "4Gi", "4 GiB", "4gb", "0,5 GB", 300, "1T", "512k"];
  expect(texts.map(parseMemory)).toEqual([512, 4096, 4096, 4096, 4096, 4096, 512, 300, 1024 ** 2, 0.5]);
  for (const text of ["4 GX", "-1", "GB", "5s", "1,024MB"]) expect(() => parseMemory(text)).toThrow(InputError);
});

it("reads cores and millicores", () => {
  expect([2, "0.5", "500m", "0,5", "100M"].map(parseCpu)).toEqual([2, 0.5, 0.5, 0.5, 0.1]);
  for (const text of ["2GHz", "-1", "0x10", "Infinity"]) expect(() => parseCpu(text)).toThrow(InputError);
});

it("does not guess whether a comma separates thousands", () => {
  expect(() => parseNumber("1,500")).toThrow("write 1500 or 1.500");
  expect(parseNumber("0,125")).toBe(0.125);
});

it("reads a time to come as a duration, a time of day or a date", () => {
  const now = new Date(2030, 0, 31, 12, 0).getTime();
  const read = (text: string) => parseFutureMoment(text, now);
  expect(read("2h")).toBe(now + 7_200_000);
  expect(read("18:00")).toBe(new Date(2030, 0, 31, 18, 0).getTime());
  expect(read("6:30")).toBe(new Date(2030, 1, 1, 6, 30).getTime());
  expect(read("2030-02-02 08:00")).toBe(new Date(2030, 1, 2, 8, 0).getTime());
  expect(read("2030-02-02T08:00+02:00")).toBe(Date.UTC(2030, 1, 2, 6));
  expect(() => read("2029-01-01")).toThrow("has already passed");
  for (const text of ["25:00", "2030-02-30", "01/02/2031", "7"]) expect(() => read(text)).toThrow(InputError);
});

it("answers any text with a value or an InputError", () => {
  const pieces = [..."0159.,-+e :;=%/TP{}", "ms", "h", "GB", "cpu", "memory", "n1", "__proto__", "2030-01-31", "\n"];
  const texts = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: fc.constantFrom(...pieces) }));
  const numeric = [parseDuration, parseMemory, parseCpu, parseNumber, parseFutureMoment];
  const property = fc.property(texts, (text) => {
    for (const parse of [...numeric, parseHeadroom, parseLocalNodes, parseNodeSelector]) {
      let value: unknown;
      try {
        value = parse(text);
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
      if (typeof value === "number") expect(Number.isFinite(value)).toBe(true);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 1000 });
});
