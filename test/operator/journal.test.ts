import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openJournal, readJournal } from "../../src/journal/journal.js";
import { fromExactJson, Log, toExactJson } from "../../src/journal/log.js";
import { entriesSince } from "../../src/journal/query.js";
import { InputError } from "../../src/model/problems.js";
import { plan } from "../../src/planner/planner.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { Monitor } from "../../src/server/monitor.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { tempFolder } from "../support/files.js";
import { fakeScaler, iterated, poolStatus } from "./fixtures.js";
import { FORCED_KILL, monitoredRun, scenarioFrom } from "./simulated-daemon.js";

function newLog<T>(maxBytes: number, file = ":memory:") {
  const database = new Database(file);
  database.exec("PRAGMA synchronous = OFF");
  const log = new Log<T>(database, "entries", maxBytes);
  log.createTable();
  return log;
}

function newMonitor(stateDir?: string) {
  const warn = vi.fn();
  const monitor = new Monitor({ stateDir, settings: () => DEFAULT_SCALER_SETTINGS, warn });
  onTestFinished(() => monitor.close());
  return { monitor, warn };
}

const ids = (entries: { id: number }[]) => entries.map(({ id }) => id);

it("keeps a pool's own max during a roll, and tells queues of one name apart without their brokers' URLs", () => {
  const { monitor } = newMonitor();
  const scaler = fakeScaler(["a", "b", "c"].map((name) => poolStatus(name)));
  const on = (name: string, host: string) =>
    poolSpec(name, { queue: "q", max: 9, source: { type: "rabbitmq", url: `http://user:hunter2@${host}` } });
  const held = () => ({ ...scaler.snapshot(), pools: scaler.snapshot().pools.map((pool) => ({ ...pool, max: 3 })) });
  const specs = [on("a", "127.0.0.1:1"), on("b", "127.0.0.1:2"), on("c", "127.0.0.1:1")];
  monitor.observe({ ...iterated(0, scaler.status()), specs }, { ...scaler, snapshot: held });
  const [{ value: setup }] = monitor.journal.setups.latest(1);
  expect(setup.pools).toMatchObject([["q"], ["q-2"], ["q"]].map((queues) => ({ queues, max: 9 })));
  expect(JSON.stringify(setup)).not.toContain("hunter2");
});

describe("a log", () => {
  it("stays within its bytes on disk, and keeps the newest entries", () => {
    const file = join(tempFolder(), "log.db");
    const log = newLog(200_000, file);
    for (let entry = 1; entry <= 400; entry++) log.append(entry, randomBytes(5000).toString("hex"));
    expect(statSync(file).size).toBeLessThan(300_000);
    const kept = ids(log.latest(1000));
    expect(kept.length).toBeGreaterThan(30);
    expect(kept).toEqual(kept.map((_, index) => 400 - index));
  });

  it("keeps an entry larger than its limit until the next, and never reuses a number", () => {
    const log = newLog(10);
    expect([log.append(1, "a"), log.append(2, "b"), log.append(3, "c")]).toEqual([1, 2, 3]);
    expect(log.latest(5)).toEqual([{ id: 3, atMs: 3, value: "c" }]);
  });

  it("pages from the entry in force", () => {
    const log = newLog(1e6);
    for (let entry = 1; entry <= 600; entry++) log.append(entry * 1000, entry);
    const first = ids(log.page(2500, 0));
    expect([first[0], first.at(-1)]).toEqual([2, 501]);
    expect(ids(log.page(2500, 598))).toEqual([599, 600]);
    expect(log.page(2500, 600)).toEqual([]);
    expect(ids([...log.since(2500)])).toHaveLength(599);
  });

  it("keeps infinities, and text that looks like them", () => {
    const value = { max: Infinity, budget: -Infinity, name: "Infinity", labels: { infinity: "1" }, ready: null };
    expect(fromExactJson(toExactJson(value))).toEqual(value);
  });
});

describe("the journal", () => {
  it("replays every plan of a run exactly", async () => {
    const { read, events } = await monitoredRun(scenarioFrom(FORCED_KILL));
    const made = events.filter((event) => event.type === "planned").map((event) => event.plan);
    const replayed = [];
    for await (const { value } of entriesSince(read, "decisions", 0)) replayed.push(plan(value.snapshot));
    expect(made.some(({ stop }) => stop.some(({ forced }) => forced))).toBe(true);
    expect(replayed).toEqual(made);

    const actions = await read({ log: "actions", latest: 1000 });
    const kill = actions.find(({ value }) => value.kind === "killed").value;
    expect(made[kill.decision - 1].stop.map(({ reason }) => reason)).toContain(kill.reason);
    const started = actions.reduce((sum, { value }) => sum + (value.kind === "started" ? value.workers : 0), 0);
    expect(started).toBe(events.filter(({ type }) => type === "worker-started").length);
  });

  it("carries its history over a restart, and can be read meanwhile", () => {
    const stateDir = tempFolder();
    const scaler = fakeScaler([poolStatus("ct")]);
    for (const atMs of [1000, 9000]) newMonitor(stateDir).monitor.observe(iterated(atMs, scaler.status()), scaler);
    const reader = readJournal(stateDir);
    expect(reader.samples.page(0, 0)).toMatchObject([{ atMs: 1000 }, { atMs: 9000, value: [{ ready: 40 }] }]);
    reader.close();
  });

  it("samples many pools less often, notes a setup only when it changes, and goes on when the clock is set back", () => {
    const { monitor } = newMonitor();
    const scaler = fakeScaler(Array.from({ length: 100 }, (_, index) => poolStatus(`p${index}`)));
    for (const atS of [1000, 1005, 1010, 1020, 1025, 100])
      monitor.observe(iterated(atS * 1000, scaler.status()), scaler);
    expect(monitor.journal.samples.page(0, 0).map(({ atMs }) => atMs / 1000)).toEqual([1000, 1020, 100]);
    expect(monitor.journal.setups.latest(9)).toHaveLength(1);
  });

  it("warns once when it cannot write, and lets the scaler go on", () => {
    const { monitor, warn } = newMonitor();
    vi.spyOn(monitor.journal.samples, "append").mockImplementation(() => {
      throw new Error("database or disk is full");
    });
    const scaler = fakeScaler([poolStatus("ct")]);
    for (const atMs of [5000, 10_000]) monitor.observe(iterated(atMs, scaler.status()), scaler);
    expect(warn.mock.calls).toEqual([[expect.stringContaining("disk is full")]]);
  });

  it("reads a log that an earlier release did not keep as empty, and adds nothing to the file", () => {
    const stateDir = tempFolder();
    const file = join(stateDir, "journal.db");
    new Database(file).exec("PRAGMA user_version = 1");
    const bytes = readFileSync(file);
    const reader = readJournal(stateDir);
    expect(reader.otherJobs.page(0, 0)).toEqual([]);
    reader.close();
    expect(readFileSync(file)).toEqual(bytes);
  });

  it("sets a damaged file aside", () => {
    const stateDir = tempFolder({ "journal.db": "not a database, though long enough to have a header".repeat(9) });
    expect(() => readJournal(stateDir)).toThrow(/journal\.db is damaged/);
    const { monitor, warn } = newMonitor(stateDir);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("journal.db.damaged"));
    expect(readdirSync(stateDir)).toContain("journal.db.damaged");
    expect(monitor.journal.samples.append(1, [])).toBe(1);
  });

  it("refuses a newer version, untouched", () => {
    const stateDir = tempFolder();
    const file = join(stateDir, "journal.db");
    new Database(file).exec("PRAGMA user_version = 2");
    const bytes = readFileSync(file);
    expect(() => openJournal(stateDir, () => {})).toThrow(InputError);
    expect(() => readJournal(stateDir)).toThrow(/newer version of Poolwright/);
    expect(readFileSync(file)).toEqual(bytes);
  });
});
