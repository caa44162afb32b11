import { expect, test } from "vitest";
import { filled, MINUTE } from "./rig.js";

test.each([false, true])("a pool whose worker.yml is invalid stays in its team (restart: %s)", async (restarts) => {
  const rig = await filled({
    nodes: [8],
    pools: { a: { team: "search" }, b: { team: "search" } },
    settings: { teams: [{ name: "search", share: 0, max: 0.5 }] },
  });
  rig.pool("a").invalid = true;
  if (restarts) await rig.restart();
  rig.publish("b", 100, MINUTE);
  await rig.run(5 * MINUTE);
  expect(rig.count("a") + rig.count("b")).toBe(4);
  expect(rig.scaler.status().teams).toMatchObject([{ use: 0.5 }]);
});

test("a pool's team that no setting names is warned of, also where there are no teams at all", async () => {
  const rig = await filled({ pools: { a: { team: "search" } } });
  expect(rig.warnings).toContain("neither teams.search.share nor .max is set");
});
