import fc from "fast-check";
import { expect, it } from "vitest";
import { InputError } from "../../src/model/problems.js";
import { packagesOf } from "../../src/tasks/input/packages.js";
import { parseRange } from "../../src/tasks/range.js";
import { collected, streamOf } from "./support.js";

async function split(text: string, packageSize: number, header = false, chunkBytes = 3) {
  const bytes = Buffer.from(text, "latin1");
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, at) =>
    bytes.subarray(at * chunkBytes, (at + 1) * chunkBytes),
  );
  return (await collected(packagesOf(streamOf(...chunks), { packageSize, header }))).map(({ payload }) =>
    payload.toString("latin1"),
  );
}

it("cuts any bytes as a naive splitter does, however they arrive", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'\n\n\r\0\xff"a'), maxLength: 40, size: "max" });
  const property = fc.asyncProperty(
    text,
    fc.integer({ min: 1, max: 5 }),
    fc.integer({ min: 1, max: 9 }),
    async (input, size, chunkBytes) => {
      const expected = input.match(new RegExp(`(?:[^\n]*\n|[^\n]+$){1,${size}}`, "g")) ?? [];
      expect(await split(input, size, false, chunkBytes)).toEqual([...expected]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

it("keeps every CSV record whole, behind the header", async () => {
  const quoted = fc.string({ unit: fc.constantFrom(...'\n\r",;a') }).map((text) => `"${text.replaceAll('"', '""')}"`);
  const field = fc.oneof(quoted, fc.constantFrom("", "a", '5" disk'));
  const record = fc
    .tuple(
      fc.array(field, { minLength: 1, maxLength: 3 }),
      fc.constantFrom(",", ";", "\t"),
      fc.constantFrom("\n", "\r\n"),
    )
    .map(([fields, separator, ending]) => fields.join(separator) + ending);
  const property = fc.asyncProperty(
    fc.constantFrom("", "\xef\xbb\xbf"),
    fc.constantFrom("id,name\n", '"i\nd";"a\rb"\r\n'),
    fc.array(record),
    async (bom, header, records) => {
      expect(await split(bom + header + records.join(""), 1, true)).toEqual(records.map((it) => bom + header + it));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

it.each([
  ["\r\nid\n1\n", "it is empty"],
  ["\xef\xbb\xbf;;\nid\n1\n", "it is empty"],
  ["Contracts 2026;;\n\nid;name\n1;Ann\n", "looks like a title"],
  ["Contracts\nAs of May 2026\nid;name\n1;Ann\n", "looks like a title"],
  ["# Contracts\n# As of May\nid,name\n1,Ann\n", "looks like a comment"],
  ["\xef\xbb\xbf# Contracts, all\r\n# May, 2026\r\nid,name\r\n1,Ann\r\n", "looks like a comment"],
  ["# Contracts\n# As of May\nid\n1\n", "looks like a comment"],
  ["# Contracts, all\nid;name\n1;Ann\n", "looks like a comment"],
  ["// Contracts\n\n// As of May\nid\n1\n", "looks like a comment"],
  ["id\r1\r2\r", "end with CR"],
  ["\xff\xfei\0d\0\n\0", "UTF-16"],
])("refuses the header of %j", async (input, cause) => {
  await expect(split(input, 10, true, 100)).rejects.toThrow(cause);
});

it("knows a title whatever the package size", async () => {
  await expect(split("Contracts,,\n,,\nid,name\n1,Ann\n", 1, true)).rejects.toThrow("looks like a title");
});

it.each([
  "amount\n2,5\n",
  "name\nAnn\nSmith; Bob\nEve\n",
  "#id,name\n1,Ann;Bob\n",
  "#,name\n#1,Ann\n#2,Bob\n",
  '#id,name\n1,"Smith, Ann"\n',
  '"# of items",name\n#1,Ann\n2,Bob\n',
])("takes the first line of %j for the header that it is", async (input) => {
  expect(await split(input, 10, true, 100)).toEqual([input]);
});

it("names the line of a quote that never closes", async () => {
  await expect(split('id\n1\n"2\n3\n', 1, true)).rejects.toThrow("line 3");
});

const rows = (count: number, separator: string) => `1${separator}plain\n`.repeat(count);

it.each([
  [`id\tsize\n1\t"5 inch\n${rows(70, "\t")}2\t"7 inch\n`, "opens on line 2 closes in the middle of a field on line 73"],
  ['id\tsize\n1\ta\n1\t"5 inch\n2\t7 inch"\n', "opens on line 3 encloses whole rows, up to line 4"],
  [`id,size\n1,"5 inch\n${rows(20, ",")}2,7"`, "opens on line 2 encloses whole rows, up to line 23"],
  ['id,text\n1,"a \\"b\\"\nc"\n', "opens on line 2 closes in the middle of a field."],
])("refuses stray quotes with their line, and takes them as text when told to: %#", async (input, cause) => {
  await expect(split(input, 10, true)).rejects.toThrow(cause);
  const packages = await collected(packagesOf(streamOf(input), { packageSize: 1, header: true, quotes: false }));
  expect(packages).toHaveLength(input.trimEnd().split("\n").length - 1);
});

it.each([
  ["id,address\n", '1,"12 Main St\nSpringfield, IL"\n'],
  ["id,text\n", '1,"a" \r\n'],
  ["id,text\n", '1,he said;"no" twice\n'],
  ["id\ttext\n", '1\tone,"two\n'],
])("takes quotes that are in order for what they are: %j %j", async (header, row) => {
  expect(await split(header + row + row, 1, true)).toEqual([header + row, header + row]);
});

it("numbers each package's lines as an editor does", async () => {
  const linesOf = async (input: string, header: boolean) =>
    (await collected(packagesOf(streamOf(...input), { packageSize: 2, header }))).map(
      ({ lines }) => `${lines.first}-${lines.last}`,
    );
  expect(await linesOf("a\nb\nc\n", false)).toEqual(["1-2", "3-3"]);
  expect(await linesOf("a\n\nc\nd", false)).toEqual(["1-2", "3-4"]);
  expect(await linesOf('id\n"a\n\na"\nb\n"c\nc"', true)).toEqual(["2-5", "6-7"]);
});

it("refuses a package past the limit without reading on", async () => {
  async function* endless() {
    for (const chunk = Buffer.alloc(1 << 20); ; ) yield chunk;
  }
  await expect(collected(packagesOf(endless(), { packageSize: 1 }))).rejects.toThrow("package 1 is larger than 32 MB");
});

it("reads a range, or refuses it as bad input", () => {
  expect(["1..5", " -3 .. -1 ", "0-9"].map(parseRange)).toEqual([
    { first: 1, last: 5 },
    { first: -3, last: -1 },
    { first: 0, last: 9 },
  ]);
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."019.-: e") }), (text) => {
    let range: ReturnType<typeof parseRange>;
    try {
      range = parseRange(text);
    } catch (error) {
      return error instanceof InputError;
    }
    return Number.isSafeInteger(range.last - range.first) && range.first <= range.last;
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
