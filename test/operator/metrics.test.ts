import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Metrics } from "../../src/server/metrics.js";
import { ROOT } from "../support/files.js";
import { findDebianProgram } from "../support/programs.js";
import { fakeScaler, iterated, poolStatus, SHAPE } from "./fixtures.js";
import { FORCED_KILL, monitoredRun, scenarioFrom } from "./simulated-daemon.js";

const PROMTOOL = findDebianProgram("prometheus", "usr/bin/promtool");
const ALERTS = join(ROOT, "config/prometheus/alerts.yml");

const KILL = { type: "worker-killed", worker: "w", node: "n0", reason: "", cause: "force-kill", lostMs: 1500 } as const;

function watched(...pools: ReturnType<typeof poolStatus>[]) {
  const scaler = fakeScaler(pools, 2, 0);
  const metrics = new Metrics();
  metrics.followPools(scaler.status(), 0);
  return { scaler, metrics, scrape: () => metrics.scrape(scaler.status(), scaler.snapshot(), 5000) };
}

describe("metrics", () => {
  it("gives figures in base units, and none for what is unknown", async () => {
    const text = await watched(poolStatus("ct"), poolStatus("ocr", { ready: null, timeLeftMs: null })).scrape();
    expect(text.split("\n")).toEqual(
      expect.arrayContaining([
        'poolwright_pool_ready_tasks{pool="ct"} 40',
        'poolwright_pool_time_left_seconds{pool="ct"} 86',
        'poolwright_pool_workers{pool="ct",state="busy"} 3',
        'poolwright_pool_queue_up{pool="ocr"} 0',
        'poolwright_cluster_cpu_cores{use="workers"} 12',
        'poolwright_cluster_cpu_cores{use="free"} 20',
        `poolwright_cluster_memory_bytes{use="workers"} ${24 * 2 ** 30}`,
        'poolwright_workers_killed_total{pool="ct",cause="force-kill"} 0',
      ]),
    );
    expect(text).not.toMatch(/(ready_tasks|time_left_seconds)\{pool="ocr"/);
  });

  it("counts other owners' blocked jobs where the cluster shows them, and not on a standby", async () => {
    const { scaler, metrics, scrape } = watched(poolStatus("ct"));
    expect(await scrape()).not.toContain("poolwright_blocked_jobs");
    const blocked = [{ name: "api", shape: SHAPE, count: 3, priority: 10, isService: true }];
    metrics.observe({ ...iterated(0, scaler.status()), blocked });
    expect(await scrape()).toContain("\npoolwright_blocked_jobs 1\n");
    scaler.state.status = { ...scaler.status(), role: "standby" };
    expect(await scrape()).not.toContain("poolwright_blocked_jobs");
  });

  it("counts every forced kill of a real run, and the work that it lost", async () => {
    const { monitor, scaler, figures } = await monitoredRun(scenarioFrom(FORCED_KILL));
    const text = await monitor.metrics.scrape(scaler.status(), scaler.snapshot(), 5000);
    const total = (series: RegExp) => [...text.matchAll(series)].reduce((sum, [, value]) => sum + Number(value), 0);
    expect(figures.tasksKilled).toBeGreaterThan(0);
    expect(total(/^poolwright_workers_killed_total.*"force-kill"\} (.+)$/gm)).toBe(figures.tasksKilled);
    expect(total(/^poolwright_lost_work_seconds_total.* (.+)$/gm)).toBeGreaterThan(0);
  });

  it("drops a removed pool's series, but only once a scrape has seen its last kill", async () => {
    const { scaler, metrics, scrape } = watched(poolStatus("stays"), poolStatus("quiet"), poolStatus("killed"));
    scaler.state.status = { ...scaler.status(), pools: [poolStatus("stays")] };
    metrics.observe({ ...KILL, atMs: 1000, pool: "killed" });
    const first = await scrape();
    expect(first).not.toContain('pool="quiet"');
    expect(first).toContain('poolwright_workers_killed_total{pool="killed",cause="force-kill"} 1');
    expect(new Set((await scrape()).match(/pool="\w+"/g))).toEqual(new Set(['pool="stays"']));
  });

  it("forgets a removed pool in time although nobody scrapes", async () => {
    const { scaler, metrics, scrape } = watched();
    metrics.observe({ ...KILL, atMs: 0, pool: "orphan" });
    metrics.followPools(scaler.status(), 3_600_000);
    expect(await scrape()).not.toContain("orphan");
  });

  it.for(["config/prometheus/alerts.yml", "docs/metrics.md"])("serves every metric that %s names", async (file) => {
    const { metrics, scaler, scrape } = watched(poolStatus("ct"));
    metrics.observe({ ...iterated(0, scaler.status()), blocked: [] });
    const served = (await scrape()).match(/(?<=^# TYPE )poolwright_\w+/gm);
    const named = new Set(readFileSync(join(ROOT, file), "utf8").match(/poolwright_\w+/g));
    expect(served).toEqual(expect.arrayContaining([...named]));
    if (file.startsWith("docs")) expect(named).toEqual(new Set(served));
  });
});

describe.skipIf(!PROMTOOL)("promtool", () => {
  const promtool = (args: string[], input?: string) => {
    const { status, stdout, stderr } = spawnSync(PROMTOOL, args, { input, encoding: "utf8" });
    return status === 0 ? "passed" : stdout + stderr;
  };

  it("accepts the metrics, whatever the pools are called", async () => {
    const { metrics, scrape } = watched(poolStatus('a"} 1\nforged_total{x="\\'), poolStatus("žluťoučký kůň"));
    metrics.observe({ type: "iterated", atMs: 0, durationMs: 20, specs: [], readings: new Map() });
    const text = await scrape();
    expect(text).not.toMatch(/^forged/m);
    expect(promtool(["check", "metrics"], text)).toBe("passed");
  });

  it("accepts the alert rules, and they fire when they should", () => {
    expect(promtool(["check", "rules", ALERTS])).toBe("passed");
    expect(promtool(["test", "rules", join(import.meta.dirname, "alerts.test.yml")])).toBe("passed");
  });
});
