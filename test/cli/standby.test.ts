import { afterEach, expect, it, vi } from "vitest";
import { loadSettings } from "../../src/config/settings/settings.js";
import { ContestedLease, warningsOfTwoLeaders, whyNoStandby } from "../../src/daemon/standby.js";
import { poolSpec } from "../contracts/pool-spec.js";

afterEach(() => void vi.useRealTimers());

it("refuses a standby only where embedded tasks would stay behind in SQLite", () => {
  const embedded = poolSpec("a", { source: { type: "embedded" } });
  const remote = poolSpec("b", { source: { type: "redis" } });
  const postgres = loadSettings({ set: ["tasks.store=postgres://127.0.0.1/db"] });
  expect(whyNoStandby(loadSettings(), [remote, embedded])?.message).toContain("SQLite");
  expect(whyNoStandby(loadSettings(), [remote])).toBeUndefined();
  expect(whyNoStandby(postgres, [embedded])).toBeUndefined();
});

it("warns of several daemons that would all lead", () => {
  const warnings = (...set: string[]) =>
    warningsOfTwoLeaders(
      loadSettings({ set: ["server.advertise-urls=http://127.0.0.1:1,http://127.0.0.1:2", ...set] }),
    );
  for (const unchosen of [[], ["leader.election=auto"], ["leader.election=file", "leader.election="]]) {
    expect(warnings(...unchosen), `${unchosen}`).toEqual([expect.stringContaining("every daemon leads")]);
  }
  for (const remedy of [
    "tasks.store=postgres://127.0.0.1/db",
    "cluster.type=nomad",
    "leader.election=file",
    "server.advertise-urls=http://127.0.0.1:1",
  ]) {
    expect(warnings(remedy), remedy).toEqual([]);
  }
});

it("sees a rival only in refusals that last, not in a lock's short delay or an outage", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  const acquire = vi.fn();
  const lease = new ContestedLease({ acquire, isHeld: () => false, release: async () => {} });
  const rivalAfter = async (answers: (boolean | Error)[]) => {
    for (const answer of answers) {
      vi.advanceTimersByTime(1000);
      acquire.mockImplementation(() => (answer instanceof Error ? Promise.reject(answer) : answer));
      await lease.acquire().catch(() => {});
    }
    return lease.hasRival;
  };
  expect(await rivalAfter([false, false, true])).toBe(false);
  expect(await rivalAfter([false, false, false, new Error("down"), false])).toBe(false);
  expect(await rivalAfter([false, false, false])).toBe(true);
});
