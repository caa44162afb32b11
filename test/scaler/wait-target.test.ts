import { describe, expect, test } from "vitest";
import { HOUR, MINUTE, Rig, SECOND } from "./rig.js";

const BURST = 12;

/** Beside a flood, `chat` has had three bursts five minutes apart, with nothing between them. */
async function afterBursts() {
  const rig = new Rig({ nodes: [24], pools: { flood: {}, chat: { maxWaitMs: 5 * SECOND, startupMs: 20 * SECOND } } });
  rig.publish("flood", 9000, 30 * SECOND);
  await rig.run(MINUTE);
  for (let burst = 0; burst < 3; burst++) {
    rig.publish("chat", BURST, 30 * SECOND);
    await rig.run(5 * MINUTE);
  }
  return rig;
}

describe("the warm workers for recurring bursts", () => {
  test("are kept through a restart", async () => {
    const rig = await afterBursts();
    const warm = rig.ids("chat");
    expect(warm.length).toBeGreaterThanOrEqual(BURST);
    await rig.restart(20 * SECOND);
    await rig.run(3 * MINUTE);
    expect(rig.ids("chat").filter((id) => warm.includes(id)).length).toBeGreaterThanOrEqual(BURST);
  });

  test("go when only a trickle is left, however often the daemon restarts", async () => {
    const rig = await afterBursts();
    for (const untilMs = rig.now + HOUR; rig.now < untilMs; await rig.run(5 * MINUTE)) {
      rig.publish("chat", 1, 30 * SECOND);
      await rig.run(MINUTE);
      await rig.restart();
    }
    expect(rig.count("chat")).toBeLessThan(BURST / 2);
  });
});
