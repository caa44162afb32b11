import { describe, expect, test } from "vitest";
import { cores, filled, HOUR, MINUTE, NEVER, SECOND } from "./rig.js";

/** Endless tasks on a cluster where a pill puts a worker beyond a kill, as on Kubernetes. Then a large worker is needed. */
async function starving({ nodes = [4], settings = {}, a = {} }) {
  const limits = new Map<string, number | undefined>();
  const adapt = (parts) => {
    const read = async (pools) => {
      const state = await parts.cluster.read(pools);
      const isEndless = (id: string) => limits.has(id) && limits.get(id) === undefined;
      const workers = state.workers.map((worker) => ({
        ...worker,
        pillIsFinal: true,
        unkillable: isEndless(worker.id),
      }));
      return { ...state, workers };
    };
    const pill = (id: string, limitMs?: number) => limits.set(id, limitMs) && parts.cluster.pill(id);
    return { ...parts, cluster: { ...parts.cluster, read, pill } };
  };
  const rig = await filled({ nodes, settings, adapt, pools: { a, b: { shape: cores(3) } } }, 5 * HOUR);
  rig.publish("b", 1, 5 * HOUR);
  await rig.run(4 * MINUTE);
  return { rig, limits, killed: rig.events("worker-killed").map(({ worker }) => worker) };
}

describe("where pills are final", () => {
  test("a force kill takes workers that have none, and the pills keep their whole time", async () => {
    const { rig, limits, killed } = await starving({ nodes: [4, 4] });
    expect(rig.count("b")).toBe(1);
    expect([...limits.values()]).toEqual([undefined, undefined, undefined]);
    expect(killed.filter((id) => !limits.has(id))).toHaveLength(3);
  });

  test("just enough pills end with the force kill, if it could have no room without them", async () => {
    const { rig, limits, killed } = await starving({});
    const limited = [...limits].filter(([, limitMs]) => limitMs !== undefined);
    expect(limited.map(([, limitMs]) => limitMs)).toEqual([131 * SECOND, 131 * SECOND]);
    expect(killed).toEqual(expect.arrayContaining(limited.map(([id]) => id)));
    expect(rig.events("worker-started").filter(({ pool }) => pool === "b")).toHaveLength(1);
    expect(rig.scaler.status().killBudgetMs).toBeLessThan(0);
  });

  test.each([{ settings: { forceKillAfterMs: NEVER } }, { a: { interruptible: false } }])(
    "no pill is cut short under %j",
    async (options) => {
      const { limits, killed } = await starving(options);
      expect([[...limits.values()], killed]).toEqual([[undefined, undefined, undefined], []]);
    },
  );
});
