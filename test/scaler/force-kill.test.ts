import { describe, expect, test } from "vitest";
import { cores, filled, HOUR, INTERVAL, MINUTE, NEVER, Rig, SECOND } from "./rig.js";

async function starving(settings = {}) {
  const rig = await filled({ settings, pools: { b: {}, c: {} } }, 5 * HOUR);
  rig.publish("b", 1, 5 * HOUR);
  return rig;
}

describe("a force kill", () => {
  test.each([true, false])(
    "comes after force-kill-after, with grow-early=%s, and takes one worker",
    async (growEarly) => {
      const rig = await starving({ growEarly, scaleAfterMs: HOUR });
      await rig.until(() => rig.count("b") === 1, 3 * MINUTE);
      expect(rig.events("worker-killed")).toMatchObject([
        {
          cause: "force-kill",
          t: 150 * SECOND,
          lostMs: 145 * SECOND,
          reason: expect.stringContaining("b has had tasks"),
        },
      ]);
    },
  );

  test("needs two iterations, however short force-kill-after is", async () => {
    const rig = await starving({ forceKillAfterMs: 0 });
    await rig.until(() => rig.sent("kill").length > 0);
    expect(rig.events("worker-killed")[0]?.t).toBe(30 * SECOND + INTERVAL);
  });

  test("never comes with force-kill-after=never", async () => {
    const rig = await starving({ forceKillAfterMs: NEVER });
    await rig.run(HOUR);
    expect(rig.sent("kill")).toEqual([]);
  });

  test("is withheld while the budget is overdrawn, also after a restart, until work has paid it off", async () => {
    const rig = await starving();
    await rig.until(() => rig.count("b") === 1);
    expect(rig.scaler.status().killBudgetMs).toBeLessThan(-100 * SECOND);
    await rig.restart();
    rig.publish("c", 1, MINUTE);
    await rig.run(10 * MINUTE);
    expect(rig.status("c")).toMatchObject({ limit: "kill-budget", reason: expect.stringContaining("withheld") });

    // Four workers earn 0.5% of their time, and 145 s were lost.
    await rig.until(() => rig.count("c") === 1, 3 * HOUR);
    expect(rig.now / ((145 * SECOND) / 0.005 / 4)).toBeCloseTo(1, 1);
  });

  test("is never withheld with an unlimited budget", async () => {
    const rig = await starving({ forceKillBudget: NEVER });
    await rig.until(() => rig.count("b") === 1);
    rig.publish("c", 1, MINUTE);
    await rig.until(() => rig.count("c") === 1, 3 * MINUTE);
    expect(rig.scaler.status().killBudgetMs).toBeNull();
  });
});

describe.each(["activity", "counts", "no-counters", "ready-only"] as const)("where the queue tells %s", (view) => {
  test.each([2 * MINUTE, NEVER])("pools that do not fit together take turns (force-kill-after=%d)", async (after) => {
    const whole = { shape: cores(4) };
    const settings = { forceKillAfterMs: after, forceKillBudget: NEVER };
    const rig = new Rig({ view, settings, pools: { a: whole, b: whole, c: whole } });
    for (const pool of ["a", "b", "c"]) rig.publish(pool, 500, 45 * SECOND);
    await rig.run(30 * MINUTE);
    for (const pool of ["a", "b", "c"]) {
      expect(rig.world.tasks.figures(pool, rig.now).completed).toBeGreaterThanOrEqual(3);
    }
  });
});

test("a worker that came by a turn finishes a task, however long others starve", async () => {
  const whole = { shape: cores(4) };
  const rig = await filled({ settings: { forceKillBudget: NEVER }, pools: { a: whole, b: whole } }, MINUTE);
  rig.publish("b", 5, 20 * MINUTE);
  await rig.until(() => rig.count("b") === 1);
  await rig.run(5 * MINUTE);
  await rig.restart();
  await rig.until(() => rig.count("b") === 0);
  expect(rig.world.tasks.figures("b", rig.now).completed).toBe(1);
});

test.each([
  { supervisor: "smart", forceKillBudget: NEVER },
  { supervisor: "direct", forceKillAfterMs: NEVER },
])(
  "under $supervisor, a pool's only worker is not killed again and again for another's short tasks",
  async (settings) => {
    const rig = new Rig({ nodes: [1], settings, pools: { a: {}, b: {} } });
    rig.publish("a", 1, 10 * MINUTE);
    for (let round = 0; round < 5; round++) {
      await rig.run(30 * SECOND);
      rig.publish("b", 1, SECOND);
      await rig.run(3 * MINUTE);
    }
    expect(rig.events("worker-killed").filter(({ lostMs }) => lostMs > 0)).toMatchObject([{ pool: "a" }]);
    expect(rig.world.tasks.unfinished.size).toBe(0);
  },
);

test("turns under direct do not kill the same long tasks for ever, where the queue counts nothing", async () => {
  const whole = { shape: cores(4), taskTimeMs: 10 * SECOND };
  const rig = new Rig({ view: "no-counters", settings: { supervisor: "direct" }, pools: { a: whole, b: whole } });
  rig.publish("a", 2, 10 * MINUTE);
  rig.publish("b", 2, 10 * MINUTE);
  await rig.untilDone(HOUR);
});
