import { describe, expect, it, onTestFinished, vi } from "vitest";
import { configure } from "../../../support/daemon.js";
import { waitFor } from "../../../support/wait.js";
import { container, IMAGE, imagePool, messages, openSite, templatePool } from "../support.js";

export function placeholderSuite() {
  describe("placeholders", () => {
    const settings = { max: 4, image: IMAGE };
    const NO_HEADROOM = { cpu: 0, memoryMb: 0, gpu: 0 };
    const sized = (name: string, memoryMb: number) => imagePool(name, { shape: { cpu: 1, memoryMb, gpu: 0 } });

    it.each([
      { room: "is headroom", workers: 1, fields: {}, headroom: { ...NO_HEADROOM, cpu: 1.75 } },
      { room: "is beside the pool's one worker a node", workers: 1, fields: { maxPerNode: 1 } },
      { room: "is beside the pool's two workers a node", workers: 2, fields: { maxPerNode: 2 } },
    ])("wait for a new node while the only room $room, and go with their daemon", async (given) => {
      const { workers, fields, headroom } = given;
      const site = await openSite([{ name: "a", cpu: 2 }]);
      const [cluster, pool] = [site.open({ placeholders: settings }), imagePool("p", fields)];
      for (let count = 0; count < workers; count++) await site.launch(cluster, pool);
      await cluster.reportUnmet([{ pool: "p", workers: workers + 1 }], headroom);
      const places = async () =>
        (await site.placeholders()).map(({ spec, status }) => spec.nodeName ?? status.conditions?.[0].reason).sort();
      await waitFor("the scheduler", async () => (await places()).every(Boolean));
      expect(await places()).toEqual(Array(workers + 1).fill("Unschedulable"));
      await site.addNode({ name: "b", cpu: 2 });
      await waitFor("the node to fill", async () => (await places()).filter((at) => at === "b").length >= workers);
      expect(await places()).toEqual(["Unschedulable", ...Array(workers).fill("b")]);
      await cluster.close();
      expect(await places()).toEqual([]);
    });

    it("stay while their pool does, and are replaced when its size changes", async () => {
      const site = await openSite([]);
      const cluster = site.open({ placeholders: settings });
      async function placeholdersFor(memoryMb: number) {
        await cluster.read([{ ...sized("p", memoryMb), launchRevision: `${memoryMb}` }]);
        await cluster.reportUnmet([{ pool: "p", workers: 1 }]);
        return (await site.placeholders()).map(({ metadata, spec }) => [metadata.uid, spec.containers[0].resources]);
      }
      expect(await placeholdersFor(400_000)).toEqual(await placeholdersFor(400_000));
      expect(await placeholdersFor(400)).toMatchObject([[expect.any(String), { requests: { memory: "400Mi" } }]]);
    });

    describe("that fill the quota", () => {
      const [early, late] = [imagePool("early"), imagePool("late")];
      const unmet = [{ pool: "early", workers: 2 }];
      async function fillQuota(pools = [early, late]) {
        const site = await openSite([]);
        await site.addQuota("tight", { pods: "2", "requests.memory": "8Gi" });
        const cluster = site.open({ placeholders: settings });
        await cluster.read(pools);
        await cluster.reportUnmet(unmet);
        return { site, cluster };
      }

      it("limit no pool that it would admit without them, and leave it to the first worker that is refused", async () => {
        const huge = sized("huge", 9000);
        const pools = [early, late, huge];
        const { site, cluster } = await fillQuota(pools);
        // Past the time for which a dry run holds.
        const now = performance.now.bind(performance);
        const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 61_000);
        onTestFinished(() => clock.mockRestore());
        const capped = async () =>
          [...(await cluster.read(pools)).pools].flatMap(([name, { cap }]) => (cap ? name : []));
        await waitFor("only the huge pool to be limited", async () => `${await capped()}` === "huge");
        await cluster.reportUnmet(unmet);
        expect(await site.placeholders()).toHaveLength(2);

        const start = () =>
          cluster.start({ id: "w", pool: late, node: "a", shape: late.shape, revision: "r", env: {} });
        await expect(start()).rejects.toThrow("exceeded quota");
        await expect(cluster.reportUnmet(unmet)).rejects.toThrow("workers needed the quota that placeholders held");
        expect(await site.placeholders()).toEqual([]);
        await waitFor("the worker to be admitted", () => start().then(() => true));
      });

      it("leave it to a new pool, whose size only a dry run can tell", async () => {
        const { site, cluster } = await fillQuota([early]);
        await site.deploy("new", 0, { containers: [container("main", 1)] });
        await waitFor("the pool's size", async () => {
          const { shape } = (await cluster.read([early, templatePool("new")])).pools.get("new");
          await cluster.reportUnmet(unmet).catch(() => {});
          return shape;
        });
      });
    });

    it("that are refused are named, also by check, and the other pools get theirs", async () => {
      const site = await openSite([]);
      await site.create("limitranges", "small", { limits: [{ type: "Pod", max: { memory: "1Gi" } }] });
      const [cluster, pools] = [site.open({ placeholders: settings }), [sized("large", 1024), sized("small", 64)]];
      await cluster.read(pools);
      const unmet = pools.map(({ name }) => ({ pool: name, workers: 9 }));
      await expect(cluster.reportUnmet(unmet, { ...NO_HEADROOM, memoryMb: 64 })).rejects.toThrow(
        /^Kubernetes refuses the placeholders of large: maximum memory usage per Pod is 1Gi/,
      );
      expect(await site.pods("poolwright/placeholder=small")).toHaveLength(2);
      const unclassed = site.open({ placeholders: { ...settings, priorityClass: "nonesuch" } });
      expect(messages(await unclassed.check([pools[1]]))).toContainEqual(
        expect.stringMatching(/^error: pool small: .* its placeholders: no PriorityClass with name nonesuch/),
      );

      const { cli } = await configure({ settings: site.settings });
      expect(await cli(["release", "--all"])).toMatchObject({ code: 0 });
      expect(await site.placeholders()).toEqual([]);
    });
  });
}
