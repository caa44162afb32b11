import { describe, expect, it } from "vitest";
import type { Store } from "../../src/ports/store.js";

export interface StoreHarness {
  /** Each call gives another daemon's view of the same store, which starts empty. */
  open(): Store | Promise<Store>;
  /** Replaces what is stored with text that is not JSON. */
  damage?(text: string): unknown;
}

/** What every `Store` does. `setUp` runs inside each test, so it may use `onTestFinished`. */
export function storeContract(name: string, setUp: () => StoreHarness | Promise<StoreHarness>) {
  describe(`${name} as a Store`, () => {
    it("starts empty, and gives a later daemon what was written", async () => {
      const harness = await setUp();
      const store = await harness.open();
      const empty = await store.read();
      expect(empty.value).toBeUndefined();
      const value = { version: 1, pools: [{ name: `a "b" ü/%'`, share: 0.1, until: null }] };
      const revision = await store.write(value, empty.revision);
      expect(await (await harness.open()).read()).toEqual({ revision, value });
    });

    it("refuses a write on a revision that is no longer the stored one", async () => {
      const harness = await setUp();
      const [first, second] = [await harness.open(), await harness.open()];
      const empty = await second.read();
      const one = await first.write({ step: 1 }, empty.revision);
      await expect(second.write({ step: "rival" }, empty.revision)).rejects.toThrow();
      await first.write({ step: 2 }, one);
      await expect(second.write({ step: "rival" }, one)).rejects.toThrow();
      expect((await second.read()).value).toEqual({ step: 2 });
    });

    it("accepts one of several writes on the same revision", async () => {
      const store = await (await setUp()).open();
      const { revision } = await store.read();
      const outcomes = await Promise.allSettled([0, 1, 2].map((writer) => store.write({ writer }, revision)));
      const winners = [...outcomes.keys()].filter((writer) => outcomes[writer].status === "fulfilled");
      expect(winners).toHaveLength(1);
      expect((await store.read()).value).toEqual({ writer: winners[0] });
    });

    it("holds the pills of a large cluster", async () => {
      const store = await (await setUp()).open();
      const pills = Array.from({ length: 4000 }, (_, n) => ({ worker: `ocr-${(n * 2654435761).toString(36)}`, n }));
      await store.write({ pills }, (await store.read()).revision);
      expect((await store.read()).value).toEqual({ pills });
    });

    it("hands back a damaged value as text, sets it aside, and goes on", async (context) => {
      const harness = await setUp();
      context.skip(!harness.damage, "this store cannot hold what is not JSON");
      const store = await harness.open();
      await store.write({ step: 1 }, (await store.read()).revision);
      await harness.damage?.('{"step":');
      const damaged = await store.read();
      expect(damaged.value).toBe('{"step":');
      expect(await store.setAside()).not.toBe("");
      await store.write({ step: 2 }, damaged.revision);
      expect((await store.read()).value).toEqual({ step: 2 });
    });
  });
}
