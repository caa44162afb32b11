import { describe, expect, test } from "vitest";
import { nodes, planFor, pool, workers } from "./support.js";

describe("maxPerNode", () => {
  const limited = pool("api", { maxPerNode: 2, ready: 100 });

  test("spreads a pool over the nodes, and is named as its limit", () => {
    const { start, outcome } = planFor({ nodes: nodes(3), pools: [limited] });
    expect(start.map(({ node }) => node).sort()).toEqual(["n1", "n1", "n2", "n2", "n3", "n3"]);
    expect(outcome.api).toMatchObject({ limit: "max", reason: expect.stringContaining("maxPerNode of 2") });
  });

  test("counts draining workers", () => {
    const { start } = planFor({ nodes: nodes(1), pools: [limited], workers: workers("api", ["n1"], 1, "draining") });
    expect(start).toHaveLength(1);
  });

  test("holds when room is taken from others, and against a min", () => {
    const { targets } = planFor({
      nodes: nodes(2),
      pools: [{ ...limited, min: 5, ready: 90_000 }, pool("other", { ready: 100, inFlight: 16 })],
      workers: workers("other", ["n1", "n2"], 8),
    });
    expect(targets).toEqual({ api: 4, other: 12 });
  });

  test("stops the idle workers first when it is lowered", () => {
    const { stopped } = planFor({
      nodes: nodes(1),
      pools: [{ ...limited, inFlight: 2 }],
      workers: [...workers("api", ["n1"], 1, "idle"), ...workers("api", ["n1"], 2)],
    });
    expect(stopped).toEqual(["api-n1-idle-1"]);
  });

  test("must be at least 1", () => {
    expect(() => planFor({ nodes: nodes(1), pools: [{ ...limited, maxPerNode: 0 }] })).toThrow(/maxPerNode/);
  });
});

describe("a node's limit of workers", () => {
  test("is kept although there is room, and is named", () => {
    const { targets, outcome } = planFor({ nodes: nodes(2, { maxWorkers: 3 }), pools: [pool("a", { ready: 100 })] });
    expect(targets).toEqual({ a: 6 });
    expect(outcome.a.reason).toContain("2 nodes at the limit of workers");
  });

  test("is shared like room, and a newcomer waits for the place to drain", () => {
    const { targets, outcome } = planFor({
      nodes: nodes(1, { maxWorkers: 4 }),
      pools: [pool("a", { ready: 1000, inFlight: 4 }), pool("b", { ready: 1000 })],
      workers: workers("a", ["n1"], 4),
    });
    expect(targets).toEqual({ a: 2, b: 2 });
    expect(outcome.b.limit).toBe("draining-room");
  });
});

describe("a draining worker that cannot be killed", () => {
  const hours = { cpu: 8, taskTime: "2h" };
  const killedBeside = (unkillable: boolean) =>
    planFor({
      nodes: nodes(2),
      pools: [
        pool("slow", { ...hours, ready: 50, inFlight: 4 }),
        pool("new", { ...hours, ready: 1, starvedFor: "3m" }),
      ],
      workers: [
        { id: "leaving", pool: "slow", node: "n1", state: "draining", busyFor: "1m", unkillable },
        { id: "old", pool: "slow", node: "n1", state: "busy", busyFor: "50m" },
        { id: "young", pool: "slow", node: "n2", state: "busy", busyFor: "10m" },
        { id: "older", pool: "slow", node: "n2", state: "busy", busyFor: "55m" },
        { id: "next", pool: "new", node: "n1", state: "waiting" },
      ],
    });

  test("is passed over, and the starved pool gets the room of the next least loss", () => {
    expect(killedBeside(false).killed).toEqual(["leaving"]);
    const { killed, start } = killedBeside(true);
    expect(killed).toEqual(["young"]);
    expect(start).toContainEqual(expect.objectContaining({ pool: "new", node: "n2", onTurn: true }));
  });
});
