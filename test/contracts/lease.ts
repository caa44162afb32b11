import { describe, expect, it, onTestFinished } from "vitest";
import type { Lease } from "../../src/ports/lease.js";
import { waitFor } from "../support/wait.js";

/** Each call gives another daemon's claim on the same lease, which starts free. */
export type OpenLease = () => Lease | Promise<Lease>;

/** What every `Lease` does. `setUp` runs inside each test, so it may use `onTestFinished`. */
export function leaseContract(name: string, setUp: () => OpenLease | Promise<OpenLease>) {
  async function rivals(count: number) {
    const open = await setUp();
    const leases = await Promise.all(Array.from({ length: count }, () => open()));
    onTestFinished(async () => {
      for (const lease of leases) await lease.release();
    });
    return leases;
  }

  describe(`${name} as a Lease`, () => {
    it("is held from acquire to release, and may be acquired again meanwhile", async () => {
      const [lease] = await rivals(1);
      expect(lease.isHeld()).toBe(false);
      expect([await lease.acquire(), await lease.acquire(), lease.isHeld()]).toEqual([true, true, true]);
      await lease.release();
      expect(lease.isHeld()).toBe(false);
    });

    it("keeps a rival out until it is released, whatever the rival releases", async () => {
      const [leader, standby] = await rivals(2);
      await leader.acquire();
      expect(await standby.acquire()).toBe(false);
      await standby.release();
      expect([await standby.acquire(), standby.isHeld(), leader.isHeld()]).toEqual([false, false, true]);
      await leader.release();
      await waitFor("the standby to lead", () => standby.acquire());
      expect([await leader.acquire(), leader.isHeld(), standby.isHeld()]).toEqual([false, false, true]);
    });

    it("goes to one of several that ask at once", async () => {
      const leases = await rivals(4);
      const answers = await Promise.all(leases.map((lease) => lease.acquire()));
      expect(answers.filter(Boolean)).toHaveLength(1);
      expect(leases.map((lease) => lease.isHeld())).toEqual(answers);
    });
  });
}
