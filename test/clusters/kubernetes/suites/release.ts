import { describe, expect, it } from "vitest";
import { configure } from "../../../support/daemon.js";
import { waitFor } from "../../../support/wait.js";
import { container, openSite, templatePool } from "../support.js";

export function releaseSuite() {
  describe("release", () => {
    it.each([
      { worker: "holds the host port that its Deployment needs", ports: [{ containerPort: 80, hostPort: 8080 }] },
      { worker: "fills the quota that its Deployment needs", quota: { pods: "1" } },
      { worker: "would fetch its pill from a daemon", env: { POOLWRIGHT_PILL: "fetch" } },
    ])("ends a worker that $worker", { timeout: 60_000 }, async ({ ports, quota, env = {} }) => {
      const site = await openSite();
      await site.deploy("ocr", 0, { containers: [container("main", 1, { ports })] });
      await site.launch(site.open(), { ...templatePool("ocr"), env });
      if (quota) await site.addQuota("tight", quota);
      const pools = { ocr: { template: { job: "ocr", adoptedCount: 1 }, env } };
      const { cli } = await configure({ settings: site.settings, pools });
      expect(await cli(["release", "ocr"])).toMatchObject({ code: 0 });
      expect(await site.workerPods()).toEqual([]);
      await waitFor("the Deployment's pod", async () => (await site.pods())[0].status.phase === "Running");
    });
  });
}
