import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { parseCsvTrace } from "../../simulator/traces/csv.js";
import { parseSwfTrace } from "../../simulator/traces/swf.js";
import { InputError } from "../../src/model/problems.js";
import { referenceData, tempFolder, writeFiles } from "../support/files.js";
import { SMALL, scenarioOf, simulate, tasksOf } from "./scenarios.js";

const HEADER = "arrival_s,pool,duration_s\n";
const CLEAN = [
  [0, "a", 12.5],
  [1.25, "b", 1234.5],
  [3600, "a", 7],
];
const csv = (text: string, row = {}) => scenarioOf({ load: [{ trace: "t.csv", ...row }] }, { "t.csv": text });
const dated = (...times: string[]) =>
  `arrival_s;pool;duration_s\n${times[0]};a;12.5\n${times[1]};b;1234.5\n${times[2]};a;7\n`;

/** Either a trace of sound tasks, or an `InputError` that names the file and a line. */
function expectTraceOrMessage(read: () => ReturnType<typeof parseCsvTrace>) {
  let trace: ReturnType<typeof read>;
  try {
    trace = read();
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/^file:\d+: \S/);
    return;
  }
  expect([trace.arrivalMs.length, trace.durationMs.length]).toEqual([trace.pool.length, trace.pool.length]);
  for (const ms of [...trace.arrivalMs.map((atMs) => atMs - (trace.firstDateMs ?? 0)), ...trace.durationMs]) {
    expect(Number.isFinite(ms) && ms >= 0).toBe(true);
  }
}

describe("a CSV trace", () => {
  it.each(
    Object.entries({
      "nothing unusual": `${HEADER}0,a,12.5\n1.25,b,1234.5\n3600,a,7`,
      "a byte-order mark and mixed line ends":
        "\uFEFFarrival_s,pool,duration_s\r\n0,a,12.5\r1.25,b,1234.5\n3600,a,7\r\n",
      "stray spaces and other letter case":
        ' Arrival (s) , POOL ,"Duration_S"\n 0 , A ,12.5 \n1.25,"b ", 1234.5\n3600,a,7',
      "semicolons and decimal commas": "sep=;\narrival_s;pool;duration_s\n0;a;12,5\n1,250;b;1.234,5\n3.600;a;7",
      "quoted decimal commas": `${HEADER}0,a,"12,5"\n"1,25",b,"1234,5"\n3600,a,7`,
      "thousands separators": `${HEADER}0,a,12.5\n1.25,b,"1,234.5"\n"3,600",a,7`,
      "tabs and spaces in numbers": "arrival_s\tpool\tduration_s\n0\ta\t1.25e1\n1.25\tb\t1 234.5\n3\u00a0600\ta\t7",
      "a title, blank rows and comments": `Load of "Friday, by pool\n,,\n\n${HEADER}0,a,12.5\n\n,,\n# lunch\n1.25,b,1234.5\n3600,a,7,\n`,
      "a repeated header": `${HEADER}0,a,12.5\n${HEADER}1.25,b,1234.5\n3600,a,7`,
      "extra and reordered columns":
        'id,duration_s,note,pool,timestamp,arrival_s\n1,12.5,"x,\ny",a,9,0\n2,1234.5,,b,9,1.25\n3,7,5" disk,a,9,3600',
      "units in the header": "arrival_ms,pool,duration (ms)\n0,a,12500\n1250,b,1234500\n3600000,a,7000",
      "units in the cells": `${HEADER}0,a,12.5s\n1250ms,b,0:20:34.5\n1h,a,7 s`,
      "ISO timestamps in several zones": dated(
        "2026-01-31T23:30:00Z",
        "2026-02-01T00:30:01.25+01:00",
        "2026-01-31 19:30:00 -0500",
      ),
      "day-first dates": dated("31/01/2026 23:30", "31/01/2026 23:30:01,25", "01/02/2026 00:30"),
      "month-first dates": dated("1/31/26 11:30 PM", "1/31/26 11:30:01.25 PM", "2/1/26 12:30 AM"),
      "dates of a single day, either way round": dated(
        "01/02/2026 08:00",
        "01/02/2026 08:00:01.25",
        "01/02/2026 09:00",
      ),
      "dotted dates": dated("01.02.2026 23:30", "01.02.2026 23:30:01.25", "02.02.2026 00:30"),
      "months by name": dated("Sat, 31 Jan 2026 23:30:00", "January 31, 2026 23:30:01.25", "1-Feb-2026 00:30"),
      "Unix seconds": dated("1769902200", "1769902201.25", "1769905800"),
      "Unix microseconds": dated("1769902200000000", "1769902201250000", "1769905800000000"),
      "Unix nanoseconds": dated("1769902200000000000", "1769902201250000000", "1769905800000000000"),
      "compact timestamps": dated("202601312330", "20260131233001.25", "20260201T003000"),
      "offsets after GMT": dated("20260131T233000Z", "2026-02-01 00:30:01.25 GMT+0100", "2026-02-01 00:30 UTC"),
      "microseconds in the header":
        "Arrival time (µs),pool,Task duration us\n0,a,12500000\n1250000,b,1234500000\n3.6e9,a,7e6",
      "a title that looks like half a header, and a header respelled": `Queue,Pool name\n${HEADER}0,a,12.5\n${HEADER.toUpperCase()}1.25,b,1234.5\n3600,a,7`,
      "Unix milliseconds": dated("1769902200000", "1769902201250", "1769905800000"),
    }),
  )("with %s gives the clean file's tasks", (_, text) => {
    expect(tasksOf(csv(text))).toEqual(CLEAN);
  });

  it("serves unsorted rows in order of arrival, and numbers tasks by row", async () => {
    const { events } = await simulate(csv(`${HEADER}50,a,1\n0,a,1\n20,a,1\n0,a,1`), "static");
    expect(events.flatMap((event) => (event.type === "task-started" ? [event.task] : []))).toEqual([1, 3, 2, 0]);
  });

  it("takes its pool and a delay from the scenario, and says when it assumes seconds", () => {
    const scenario = csv("arrival,duration_s\n5,2", { pool: "b", at: "1m" });
    expect(tasksOf(scenario)).toEqual([[65, "b", 2]]);
    expect(scenario.notes).toEqual([expect.stringContaining('"arrival" names no unit')]);
  });

  it("shares its first date with the other traces", () => {
    const files = { "1.csv": `${HEADER}2026-03-01 10:01,a,1`, "2.csv": `${HEADER}2026-03-01 10:00,b,1` };
    expect(tasksOf(scenarioOf({ load: [{ trace: "1.csv" }, { trace: "2.csv" }] }, files))).toEqual([
      [60, "a", 1],
      [0, "b", 1],
    ]);
  });

  it.each([
    ["", "t.csv:1: has no header"],
    ["0,a,5", "t.csv:1: has no header"],
    ["Title\narrival_s,pool,length\n0,a,5", "t.csv:2: the header has no column duration_s"],
    ["arrival_s,pool,pool,duration_s", 't.csv:1: both "pool" and "pool"'],
    [HEADER, "load: has no tasks"],
    [`${HEADER}0,a,5\r\n\r\n1,bb,5`, 't.csv:4: unknown pool "bb"; did you mean "b"?'],
    ['arrival_s,pool,duration_s,note\r\n0,a,5,"x\r\ny"\r\n1,a,soon', 't.csv:4: duration_s is "soon"'],
    [`${HEADER}1.76723E+12,a,5`, 't.csv:2: arrival_s is "1.76723E+12", which has lost its last digits'],
    ["arrival_s,pool,duration (мс)\n0,a,5", "t.csv:1: the header has no column duration_s"],
    [`${HEADER}0,a,soon`, 't.csv:2: duration_s is "soon"'],
    [`${HEADER}0,a,Infinity`, 't.csv:2: duration_s is "Infinity"'],
    [`${HEADER}#DIV/0!,a,5`, 't.csv:2: arrival_s is "#DIV/0!"'],
    ["arrival,pool,duration_s\n46095.375,a,5", "t.csv:2: arrival may be seconds or a spreadsheet's day numbers"],
    [dated("23:10:00", "23:50:00", "00:05:00"), "t.csv:4: arrival_s seems to pass midnight"],
    [`${HEADER}0,a,-5`, "t.csv:2: duration_s must not be negative"],
    [`${HEADER}-1,a,5`, "t.csv:2: arrival_s must not be negative"],
    [`${HEADER}0,a`, "t.csv:2: duration_s is empty"],
    [`${HEADER}0,a,12,5`, "t.csv:2: the row has 4 values"],
    [`${HEADER}0,a,5\n1,"a,5\n2,a,5`, "t.csv:3: a quote is not closed"],
    [`${HEADER}0,a,5\n0,a,"1,234"`, 't.csv:3: "1,234" is ambiguous'],
    ["arrival_s;pool;duration_s\n0;a;1.234", 't.csv:2: "1.234" is ambiguous'],
    [dated("01/02/2026 08:00", "01/02/2026 09:00", "02/02/2026 08:00"), "t.csv:4: it is ambiguous whether the day"],
    [dated("2026-01-31T08:00Z", "2026-01-31T09:00", "2026-01-31T10:00"), "t.csv:3: of"],
    [dated("2026-01-31 08:00", "60", "120"), "t.csv:3: arrival_s mixes dates"],
    [dated("2026-02-30 08:00", "60", "120"), 't.csv:2: arrival_s is "2026-02-30 08:00"'],
    [`${HEADER}0,a,5\n1769902200,a,5`, "t.csv:3: the arrival is past the limit"],
    [`${HEADER}1e999,a,5`, "t.csv:2: the arrival is past the limit"],
    [`${HEADER}0,a,1e300`, "t.csv:2: duration_s is past the limit"],
  ])("%j is refused with its line and cause", (text, message) => {
    expect(() => csv(text)).toThrow(message);
  });

  it("gives tasks or a message, whatever its cells hold", () => {
    const piece = fc.constantFrom(
      ...'0 1 12 234 2026 . , ; : / - + e T Z s h " a b jan pm # 1e999'.split(" "),
      " ",
      "\n",
    );
    const cell = fc.oneof(
      fc.constantFrom("5", "1,5", "1.234", "01/02/2026", "13/02/2026", "02/13/2026"),
      fc.string({ unit: piece, maxLength: 8 }),
    );
    const rows = fc.array(fc.tuple(cell, fc.constantFrom("a", "a", "a", " A", ""), cell), { maxLength: 3 });
    const property = fc.property(fc.constantFrom(",", ";", "\t"), rows, (delimiter, cells) => {
      const text = [HEADER.trim().split(","), ...cells].map((row) => row.join(delimiter)).join("\n");
      expectTraceOrMessage(() => parseCsvTrace(text, "file", { pools: [{ name: "a", queues: [] }] }));
    });
    fc.assert(property, { seed: 3, numRuns: 1500 });
  });

  it("reads back any times, with either decimal mark", () => {
    const rows = fc.array(fc.tuple(fc.nat(50_000_000), fc.nat(5_000_000)), { minLength: 1, maxLength: 5 });
    const property = fc.property(rows, fc.constantFrom([",", "."], [";", ","]), (times, [delimiter, mark]) => {
      const number = (ms: number) => String(ms / 1000).replace(".", mark);
      const lines = times.map(([atMs, forMs]) => [number(atMs), "a", number(forMs)].join(delimiter));
      const trace = parseCsvTrace(HEADER.replaceAll(",", delimiter) + lines.join("\n"), "file", {
        pools: [{ name: "a", queues: [] }],
      });
      expect(trace.arrivalMs.map((atMs, row) => [atMs, trace.durationMs[row]].map(Math.round))).toEqual(times);
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
  });
});

describe("a table of jobs", () => {
  const TASKS = [
    [0, "a", 10],
    [60, "b", 87_000],
  ];

  it.each(
    Object.entries({
      "created_at and elapsed_ms": `id,queue,created_at,elapsed_ms
        1,a,2026-01-31 09:00:00,10000
        2,b,2026-01-31 09:01:00,87000000
        3,b,2026-01-31 09:02:00,`,
      "enqueued_at beside created_at, and a start and a finish": `queue,created_at,enqueued_at,started_at,finished_at
        a,2026-01-01T00:00:00Z,2026-01-31T09:00:00Z,2026-01-31T09:00:05Z,2026-01-31T09:00:15Z
        gone,2026-01-01T00:00:00Z,2026-01-31T08:00:00Z,2026-01-31T09:00:05Z,NULL
        b,2026-01-01T00:00:00Z,2026-01-31T09:01:00Z,2026-01-31T10:00:00Z,2026-02-01T10:10:00Z`,
      "dates that only the finish settles": `queue;created_at;started_at;finished_at
        a;12/01/2026 09:00;12/01/2026 09:00:05;12/01/2026 09:00:15
        a;12/01/2026 09:00;;
        b;12/01/2026 09:01;12/01/2026 10:00;13/01/2026 10:10`,
      "BullMQ's Unix milliseconds": `queueName,timestamp,processedOn,finishedOn
        a,1769902200000,1769902201000,1769902211000
        b,1769902260000,1769902261000,1769989261000
        b,1769902260000,1769902261000,`,
      "sacct -P's header, days and steps": `JobID|JobName|Partition|Submit|Start|End|Elapsed|State
        17|x|a|2026-01-31T09:00:00|2026-01-31T09:00:05|2026-01-31T09:00:15|00:00:10|COMPLETED
        17.batch|batch||2026-01-31T09:00:05|2026-01-31T09:00:05|2026-01-31T09:00:15|00:00:10|COMPLETED
        17.0|x||2026-01-31T09:00:05|2026-01-31T09:00:05|2026-01-31T09:00:15|00:00:10|COMPLETED
        18_1|y|b|2026-01-31T09:01:00|2026-01-31T10:00:00|2026-02-01T10:10:00|1-00:10:00|TIMEOUT
        19|z|a,b|2026-01-31T09:02:00|None|2026-01-31T09:03:00|00:00:00|CANCELLED by 5`,
      "sacct's states alone": `JobID|Partition|Submit|Elapsed|State|
        17|a|2026-01-31T09:00:00|00:00:10|COMPLETED|
        18|b|2026-01-31T09:01:00|1-00:10:00|FAILED|
        19|b|2026-01-31T09:01:00|00:05:00|RUNNING|`,
    }),
  )("with %s gives its tasks, and counts the job that is none", (_, text) => {
    const scenario = csv(text);
    expect(tasksOf(scenario)).toEqual(TASKS);
    expect(scenario.notes).toContainEqual(expect.stringContaining("skipped 1 job that never ran or had not finished"));
  });

  it("takes its columns and their unit from the scenario", () => {
    const text = "kind,queue,seen,took\na,x,0,10000\nb,x,60000,87000000";
    const columns = { arrival: "Seen", pool: "kind", duration: "took", unit: "ms" };
    expect(tasksOf(csv(text, { columns }))).toEqual(TASKS);
    expect(() => csv(text, { columns: { ...columns, duration: "time" } })).toThrow(
      "t.csv:1: the header has no column time;",
    );
  });

  it("finds a pool by its queue, and lists all unknown queues at once", () => {
    const pools = { a: { ...SMALL.pools.a, queue: ["mail", "Mail.low"] }, b: SMALL.pools.b };
    const read = (rows: string) => scenarioOf({ pools, load: [{ trace: "t.csv" }] }, { "t.csv": HEADER + rows });
    expect(tasksOf(read("0,mail,1\n0,mail.low,1\n0,b,1")).map(([, pool]) => pool)).toEqual(["a", "a", "b"]);
    expect(() => read("0,sms,1\n0,mail,1\n0,push,1\n0,sms,1")).toThrow(
      /t.csv:2: .* 2 unknown .*\n +"sms": 2 rows from line 2.*\n +"push": 1 row from line 4/,
    );
  });

  it("refuses a job that ends before it starts", () => {
    expect(() => csv("queue,created_at,started_at,finished_at\na,0,9,5")).toThrow(
      ":2: finished_at is before started_at",
    );
  });

  it.each(["jobs.csv", "sacct.out"])("is answered, as %s in place of a scenario, with one that runs it", (name) => {
    const folder = tempFolder({ [name]: "queue,created_at,elapsed_ms\nmail,0,500\na: b,1,500" });
    let message = "";
    try {
      loadScenario(join(folder, name));
    } catch (error) {
      message = error.message;
    }
    expect(message).toContain("is a trace, not a scenario");
    writeFiles(folder, { "scenario.yml": message.split("\n\n")[1] });
    expect(tasksOf(loadScenario(folder)).map(([, pool]) => pool)).toEqual(["mail", "a: b"]);
  });

  it("is answered with the cause too, when its queues cannot be listed", () => {
    const folder = tempFolder({ "jobs.csv": "queue,created_at,elapsed_ms\nmail,0,500\nsms,1,soon" });
    expect(() => loadScenario(join(folder, "jobs.csv"))).toThrow(/to one pool.*jobs.csv:3: elapsed_ms is "soon"/);
  });
});

describe("an SWF log", () => {
  const job = (submit: number | string, runTime: number | string, processors: number, kbEach = -1) =>
    `  1 ${submit} -1 ${runTime}\t${processors} -1 -1 -1 -1 ${kbEach} 1 -1 -1 -1 -1 -1 -1 -1\r\n`;
  const LOG = `\uFEFF; Version: 2.2\n\n${job(0, 10, 1)}${job(5, 0, 1)}${job(7, 20, 3, 1024 * 1024)}${job(8, -1, 2)}${job(9, 30, 64)}`;
  const swf = (text: string, fields = {}) =>
    scenarioOf({ pools: undefined, load: [{ trace: "log.swf" }], ...fields }, { "log.swf": text });

  it("gets pools from its jobs' sizes, and counts what it skips or shrinks", () => {
    const scenario = swf(LOG);
    expect(tasksOf(scenario)).toEqual([
      [0, "c1", 10],
      [7, "c4-m4", 20],
      [9, "c16", 30],
    ]);
    expect(scenario.pools.map(({ shape }) => [shape.cpu, shape.memoryMb])).toEqual([
      [1, 1024],
      [4, 4096],
      [16, 16_384],
    ]);
    expect(scenario.notes).toEqual([
      expect.stringMatching(/log.swf: skipped 2 jobs without a positive run time$/),
      "1 job asked for more than the largest node, and ran on that",
    ]);
  });

  it("may have a title and decimal commas", () => {
    expect(tasksOf(swf(`Jobs of May\n\n${job(3, "12,5", 1)}`))).toEqual([[3, "c1", 12.5]]);
  });

  it("puts each job in the smallest given pool that holds it", () => {
    const pools = { large: { cpu: 8, memory: "8GB" }, small: { cpu: 2, memory: "8GB" } };
    expect(tasksOf(swf(LOG, { pools })).map(([, pool]) => pool)).toEqual(["small", "large", "large"]);
  });

  it.each([
    [`; header\n${job(0, 1, 1)}2 5 -1 10`, "log.swf:3: a job needs 18 fields, but this line has 4"],
    [job(0, "ten", 1), 'log.swf:1: field 4: "ten" is not a number'],
    [job(0, "1,200", 1), 'log.swf:1: field 4: "1,200" is ambiguous'],
    [`${job(0, 1, 1)}Total`, "log.swf:2: a job needs 18 fields"],
    [job(-1, 5, 1), "log.swf:1: the job has no submit time"],
  ])("%j is refused with its line and cause", (text, message) => {
    expect(() => swf(text)).toThrow(message);
  });

  it("gives tasks or a message, whatever its fields hold", () => {
    const field = fc.constantFrom("-1", "0", "7", "7", "7", "2.5", "1e999", "1e12", "..", "x", ";", "");
    const line = fc
      .array(field, { minLength: 10, maxLength: 10 })
      .map((fields) => `${fields.join(" ")}${" -1".repeat(9)}`);
    const property = fc.property(fc.array(line, { maxLength: 3 }), (lines) =>
      expectTraceOrMessage(() => parseSwfTrace(lines.join("\n"), "file", () => "a")),
    );
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });

  it("runs from a real archive", async (context) => {
    const scenario = swf(readFileSync(referenceData(context, "traces/sample.swf"), "utf8"), {
      nodes: [{ name: "n", count: 2, cpu: 128, memory: "64GB" }],
    });
    expect(scenario.notes).toEqual([expect.stringContaining("skipped 9 jobs")]);
    expect((await simulate(scenario, "drf")).figures.tasks).toBe(491);
  });
});
