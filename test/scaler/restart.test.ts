import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/model/problems.js";
import { filled, HOUR, INTERVAL, MINUTE, present, Rig, SECOND } from "./rig.js";

describe("a restarted daemon", () => {
  test.each(["activity", "counts"] as const)("adopts the workers and disturbs none (%s)", async (view) => {
    const rig = new Rig({ view, nodes: [6, 6], pools: { a: {}, b: {} } });
    rig.publish("a", 4000, 10 * SECOND);
    rig.publish("b", 500, 2 * MINUTE);
    await rig.run(15 * MINUTE);
    const { taskTimeMs, startupMs } = rig.status("b");
    rig.writes.length = 0;
    await rig.restart(20 * SECOND);
    expect(rig.status("b").startupMs).toBe(startupMs);
    expect(rig.status("b").taskTimeMs / taskTimeMs).toBeCloseTo(1, 0);
    await rig.run(50 * SECOND);
    expect(rig.writes).toEqual([]);
  });

  test("knows the pills, and deletes a job once its worker has drained", async () => {
    const rig = await filled({ pills: "fetch", pools: { b: {} } }, 100 * SECOND);
    rig.publish("b", 1, MINUTE);
    await rig.run(INTERVAL);
    const pilled = rig.ids("a").filter((id) => rig.scaler.hasPill(id));
    await rig.restart();
    expect(rig.ids("a").filter((id) => rig.scaler.hasPill(id))).toEqual(pilled);
    await rig.until(() => rig.count("b") === 1, 2 * MINUTE);
    expect(rig.sent("remove")).toContain(pilled[0]);
    expect(rig.events("worker-pilled")).toHaveLength(1);
  });

  test.each([
    ["max", { max: 3 }],
    ["maxPerNode", { maxPerNode: 3 }],
    ["a team's max", { team: "search" }],
  ])("does not exceed %s when its first reads leave workers out", async (_, a) => {
    const teams = [{ name: "search", share: 0, max: 0.4 }];
    const rig = await filled({ nodes: [8], pools: { a }, settings: { teams } });
    await rig.run(2 * MINUTE);
    rig.faults.partialReads = 0.5;
    for (let restarts = 0; restarts < 20; restarts++) await rig.restart();
    expect(rig.count("a")).toBe(3);
  });

  test("does not take the jobs of workers that had ended for those that it misses", async () => {
    const rig = await filled({ nodes: [8], pools: { a: { max: 2 } } });
    const job = present(rig.workers("a")[0]);
    rig.world.crash(job);
    await rig.run(3 * INTERVAL);
    // The next daemon's first list is stale: it shows the job that was deleted, and not the one that replaced it.
    const replacement = present(rig.workers("a")[1]);
    rig.world.jobs.set(job.id, job);
    rig.world.jobs.delete(replacement.id);
    await rig.restart();
    expect(rig.sent("start")).toHaveLength(3);
  });

  test("opens a state of format 1", async () => {
    const rig = new Rig({ pools: { a: {}, b: {} } });
    const text = readFileSync(new URL("state-format-1.json", import.meta.url), "utf8").trim();
    rig.simulation.store.replace(text);
    rig.world.submit("a-killed", rig.pool("a"), rig.node("n1"), rig.pool("a").spec.shape, "v0.r2");
    await rig.run(SECOND);
    const { wallMs } = JSON.parse(text).savedAt;
    expect(rig.scaler.status()).toMatchObject({
      killBudgetMs: -90_000,
      warnings: [],
      pools: [
        { name: "a", startupMs: 12_000, pin: { workers: 2 }, workers: { draining: 2 } },
        { name: "b", paused: true, errorMode: { sinceMs: wallMs - MINUTE, nextProbeAtMs: wallMs + 2 * MINUTE } },
      ],
    });
    expect(rig.status("a").taskTimeMs / 42_000).toBeCloseTo(1, 1);
    expect(rig.scaler.snapshot()?.workers[0]).toMatchObject({ id: "a-pilled", drainingForMs: 5 * MINUTE });
    expect(rig.sent("kill")).toEqual(["a-killed"]);
    expect(rig.workers("a").map(({ revision }) => revision)).toEqual(["v0.r2", "v0.r2"]);
  });
});

describe("a state that is", () => {
  test.each(['{"version":1,"sav', '{"version":1,"pools":7}', "{}"])("damaged (%s) is set aside", async (text) => {
    const rig = await filled();
    await rig.control({ type: "roll", pool: "a" });
    await rig.until(
      () => rig.count("a") === 4 && !rig.status("a").roll && rig.status("a").workers.busy === 4,
      2 * HOUR,
    );
    rig.writes.length = 0;
    rig.simulation.store.damage();
    rig.simulation.store.replace(text);
    await rig.restart();
    expect(rig.simulation.store.setAside).toEqual([text]);
    expect(rig.warnings).toContain("damaged and was set aside as copy 1");
    await rig.run(5 * MINUTE);
    expect(rig.writes).toEqual([]);
    expect(rig.stored.version).toBe(1);
  });

  test("damaged under a running daemon is written again from memory", async () => {
    const rig = await filled();
    await rig.control({ type: "pause" });
    rig.simulation.store.damage();
    await rig.run(2 * MINUTE);
    expect(rig.stored.paused).toBe(true);
  });

  test("lost leaves no drained worker idling for ever", async () => {
    const rig = await filled({ pills: "fetch", nodes: [1] }, MINUTE);
    const [id] = rig.ids("a");
    rig.edit("a", "v1");
    await rig.run(INTERVAL);
    rig.edit("a", "v0");
    rig.simulation.store.damage();
    await rig.restart();
    await rig.until(() => !rig.world.jobs.has(present(id)), MINUTE);
  });

  test("newer is refused, untouched", async () => {
    const rig = new Rig({ pools: { a: { min: 1 } } });
    rig.simulation.store.replace('{"version":2}');
    await expect(rig.run(SECOND)).rejects.toThrow(InputError);
    expect(rig.simulation.store).toMatchObject({ text: '{"version":2}', setAside: [] });
    expect(rig.writes).toEqual([]);
  });

  test("written with its reply lost costs the daemon nothing that it knew", async () => {
    const rig = await filled({ pools: { b: {} } }, HOUR);
    rig.publish("b", 1, MINUTE);
    rig.faults.storeLostReplies = 1;
    await rig.run(MINUTE);
    expect(rig.status("b").starvedForMs).toBe(MINUTE - INTERVAL);
  });
});

describe("of two daemons", () => {
  test("one acts, and the other takes over with pills, error modes and controls", async () => {
    const rig = await filled({ daemons: 2, nodes: [6], pools: { a: { max: 4 }, bad: {}, c: {} } });
    const [first, second] = rig.simulation.daemons;
    expect(second?.scaler.status()).toMatchObject({ role: "standby", pools: [] });
    await expect(second?.scaler.control({ type: "pause" })).rejects.toThrow("does not lead");
    rig.pool("bad").crashing = true;
    rig.publish("bad", 5, MINUTE);
    await rig.control({ type: "pause", pool: "c" });
    await rig.control({ type: "pin", pool: "a", workers: 3, untilMs: rig.world.wallMs + HOUR });
    await rig.until(() => rig.status("bad").errorMode);

    rig.simulation.restart(0, HOUR);
    await rig.until(() => rig.simulation.leader === second, 30 * SECOND);
    expect(first?.isDead).toBe(true);
    expect(rig.status("a")).toMatchObject({ pin: { workers: 3 }, workers: { draining: 1 } });
    expect(rig.status("bad").limit).toBe("error-mode");
    expect(rig.status("c").paused).toBe(true);
  });

  test("a leader that froze amid its writes begins nothing new when it wakes", async () => {
    const rig = new Rig({
      daemons: 2,
      nodes: [40],
      pools: { a: { max: 30 } },
      adapt: (parts) => ({
        ...parts,
        cluster: {
          ...parts.cluster,
          start: (launch) => {
            if (launch.id === "a-d1-1") rig.daemon.freeze(3 * MINUTE);
            return parts.cluster.start(launch);
          },
        },
      }),
    });
    rig.publish("a", 99, HOUR);
    await rig.run(2 * MINUTE);
    const before = [...rig.writes];
    expect(rig.count("a")).toBe(30);
    expect(before.filter((write) => write.includes("d1")).length).toBeLessThan(30);
    await rig.run(3 * MINUTE);
    expect(rig.writes).toEqual(before);
    expect(rig.simulation.daemons[0]?.scaler.status().role).toBe("standby");
  });
});

test("a daemon that loses the lease does nothing until it is back", async () => {
  const rig = new Rig({ pools: { a: {} } });
  await rig.run(INTERVAL);
  rig.faults.leaseErrors = 1;
  await rig.until(() => rig.scaler.status().role === "standby");
  rig.publish("a", 9, MINUTE);
  await rig.run(MINUTE);
  expect(rig.writes).toEqual([]);
  rig.faults.leaseErrors = 0;
  await rig.run(INTERVAL);
  expect(rig.count("a")).toBe(4);
});

test("flush stores the latest estimates", async () => {
  const rig = await filled({}, 5 * SECOND);
  const { completions } = rig.stored.pools[0].estimates;
  await rig.scaler.flush();
  expect(rig.stored.pools[0].estimates.completions).toBeGreaterThan(completions);
});

test("a dry run tells each plan once, needs no lease, and changes nothing", async () => {
  const rig = new Rig({ pools: { a: {} }, adapt: (parts) => ({ ...parts, dryRun: true }) });
  rig.faults.leaseErrors = 1;
  rig.world.crash(rig.world.submit("a-old", rig.pool("a"), rig.node("n1"), rig.pool("a").spec.shape, "v0"));
  rig.publish("a", 2, MINUTE);
  await rig.run(5 * MINUTE);
  rig.publish("a", 9, MINUTE);
  await rig.run(5 * MINUTE);
  await rig.scaler.flush();
  expect(rig.events("would-act").map(({ plan }) => plan.start.length)).toEqual([2, 4]);
  expect(rig.events("worker-ended")).toHaveLength(1);
  expect(rig.scaler.status()).toMatchObject({ role: "dry-run", pools: [{ target: 4 }] });
  expect([rig.writes, rig.stored]).toEqual([[], null]);
  await expect(rig.control({ type: "pause" })).rejects.toThrow(InputError);
});
