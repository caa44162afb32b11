import { describe, expect, test } from "vitest";
import { plan } from "../../src/planner/planner.js";
import { carriedOut, nodes, planFor, pool, workers } from "./support.js";

const ALL = ["n1", "n2", "n3", "n4"];
const flood = pool("flood", { ready: 100_000, inFlight: 32 });
/** Four nodes that a flood has filled. */
const besideFlood = (pools: object[], more = {}) =>
  planFor({ nodes: nodes(4), pools: [flood, ...pools], workers: workers("flood", ALL, 8), ...more });
const stream = (name: string, fields = {}) =>
  pool(name, { taskTime: "4s", publishRate: 2.5, ready: 0, inFlight: 0, maxWait: "10s", ...fields });

describe("rule 8: meet wait targets", () => {
  test("a stream gets the workers that its load keeps busy, and a few warm ones", () => {
    const { targets, outcome } = besideFlood([stream("notify")]);
    expect(targets.notify).toBeGreaterThan(10);
    expect(targets.notify).toBeLessThanOrEqual(13);
    expect(targets.flood).toBe(32 - targets.notify);
    expect(outcome.notify.reason).toMatch(/room for|its wait target of 10s/);
  });

  test("a tighter target keeps more workers warm", () => {
    const sizeFor = (maxWait: string) => besideFlood([stream("notify", { maxWait })]).targets.notify;
    expect(sizeFor("500ms")).toBeGreaterThan(sizeFor("10s") + 2);
  });

  test.each(["open", "grow-only", "closed"])(
    "a burst gets room by pills under the %s gate, also under direct",
    (gate) => {
      const burst = pool("export", { taskTime: "10s", ready: 200, maxWait: "3m", oldestWait: "5s" });
      const { targets, stop } = besideFlood([burst], { gate, settings: { "scaling.supervisor": "direct" } });
      // 2,000 s of work in the 155 s that remain after a start-up.
      expect(targets.export).toBeGreaterThanOrEqual(13);
      expect(targets.export).toBeLessThanOrEqual(20);
      expect(new Set(stop.map(({ how }) => how))).toEqual(new Set(["pill"]));
      expect(stop.at(-1).reason).toMatch(/export, which needs \d+ workers to start its tasks within 3m/);
    },
  );

  test("an older backlog needs more workers", () => {
    const sizeAt = (oldestWait: string) =>
      besideFlood([pool("export", { taskTime: "10s", ready: 100, maxWait: "3m", oldestWait })]).targets.export;
    expect(sizeAt("100s")).toBeGreaterThan(2 * sizeAt("0s"));
  });

  test("a task that outlasts the target gets a worker of its own", () => {
    const { targets } = planFor({
      nodes: nodes(4),
      pools: [flood, pool("render", { taskTime: "1h", ready: 3, inFlight: 8, maxWait: "2m" })],
      workers: [...workers("flood", ["n1", "n2", "n3"], 8), ...workers("render", ["n4"], 8)],
    });
    expect(targets.render).toBe(11);
  });

  test("room is given back once the stream has ended", () => {
    const { targets } = planFor({
      nodes: nodes(1),
      pools: [flood, stream("notify", { publishRate: 0 })],
      workers: workers("notify", ["n1"], 8, "idle"),
    });
    expect(targets).toEqual({ flood: 8, notify: 0 });
  });

  test("room comes from the workers that will be free soonest", () => {
    const { stopped } = planFor({
      nodes: nodes(2),
      pools: [{ ...flood, taskTime: "2m" }, pool("export", { ready: 3, taskTime: "5m", maxWait: "3m" })],
      workers: ["n1", "n2"].flatMap((node) => [
        ...workers("flood", [node], 6, "busy", { busyFor: "1h" }),
        ...[1, 2].map((k) => ({ id: `soon-${node}-${k}`, pool: "flood", node, state: "busy", busyFor: "100s" })),
      ]),
    });
    expect(stopped).toEqual(Array(3).fill(expect.stringMatching(/^soon/)));
  });

  test("a worker with hours to go gets no pill for a backlog of seconds, but does for a stream", () => {
    const stoppedFor = (fields: object) =>
      planFor({
        nodes: nodes(1, { cpu: 8 }),
        pools: [
          pool("long", { ready: 50, inFlight: 2, taskTime: "2h" }),
          { ...flood, ready: 2000 },
          pool("chat", { taskTime: "10s", maxWait: "1m", ...fields }),
        ],
        workers: [...workers("long", ["n1"], 2, "busy", { busyFor: "1m" }), ...workers("flood", ["n1"], 2)],
      }).stopped.map((id) => id.split("-")[0]);
    expect(stoppedFor({ ready: 3 })).toEqual(["flood"]);
    expect(stoppedFor({ ready: 3, publishRate: 0.2 })).toEqual(["flood", "long"]);
  });

  test("draining room is not given as the cause of a shortfall that it does not close", () => {
    const { outcome } = planFor({
      nodes: nodes(1),
      pools: [{ ...flood, team: "web" }, stream("notify", { ready: 20 })],
      workers: workers("flood", ["n1"], 8),
      settings: { "teams.web.share": "100%" },
    });
    expect(outcome.notify.reason).toMatch(/and it has 1: .* is held for the share of team web$/);
    expect(outcome.notify.remedy).toMatch(/^Add nodes with/);
  });

  test("targets that cannot all be met share by weight, and the others keep a worker and say why", () => {
    const heavy = { publishRate: 20 };
    const result = besideFlood([stream("a", { ...heavy, weight: 2 }), stream("b", heavy)]);
    expect(result.targets).toEqual({ flood: 1, a: 21, b: 10 });
    const { outcomes, stop } = plan(carriedOut(result.snapshot, result));
    expect(stop).toEqual([]);
    expect(outcomes[0].reason).toMatch(/held for the wait target of . and the wait target of ./);
    expect(outcomes[2].reason).toMatch(/^its wait target of 10s needs 8\d workers, and it has 10/);
    expect(outcomes[2].remedy).toMatch(/^Add nodes with 14\d cpu/);
  });

  test("one target does not take another's workers while they start", () => {
    const stoppedWhen = (state: string) =>
      planFor({
        nodes: nodes(1),
        pools: [stream("a"), stream("b")],
        workers: [...workers("a", ["n1"], 1), ...workers("b", ["n1"], 7, state)],
      }).stop;
    expect(stoppedWhen("starting")).toEqual([]);
    expect(stoppedWhen("busy")).toHaveLength(3);
  });

  test("min comes before a target, and max bounds it", () => {
    const both = planFor({ nodes: nodes(1), pools: [{ ...flood, min: 5 }, stream("notify")] });
    expect(both.targets).toEqual({ flood: 5, notify: 3 });
    const { outcome } = besideFlood([stream("notify", { max: 4 })]);
    expect(outcome.notify).toMatchObject({ target: 4, limit: "max", remedy: expect.stringMatching(/max to 1\d/) });
  });
});

describe("spare", () => {
  test("keeps idle workers beyond the busy ones, beside a flood too", () => {
    const { targets } = planFor({
      nodes: nodes(2),
      pools: [flood, pool("api", { inFlight: 3, spare: 2 })],
      workers: [...workers("flood", ["n1"], 8), ...workers("api", ["n2"], 3), ...workers("api", ["n2"], 5, "idle")],
    });
    expect(targets).toEqual({ flood: 11, api: 5 });
    expect(besideFlood([pool("api", { spare: 2 })]).targets.api).toBe(2);
  });

  test("that max leaves no place for is named as the reason", () => {
    const { outcome } = planFor({
      nodes: nodes(1),
      pools: [pool("api", { inFlight: 3, spare: 2, max: 4 })],
      workers: [...workers("api", ["n1"], 3), ...workers("api", ["n1"], 1, "idle")],
    });
    expect(outcome.api).toMatchObject({ limit: "max", reason: "at its max of 4, with 3 tasks and a spare of 2" });
  });

  test("that another pool's min keeps out is promised no turn", () => {
    const { reason } = planFor({
      nodes: nodes(1),
      pools: [{ ...flood, min: 8 }, pool("api", { spare: 2 })],
      workers: workers("flood", ["n1"], 8),
    }).outcome.api;
    expect(reason).toMatch(/such as those of other pools' min$/);
  });

  test("is no priority for a backlog", () => {
    const { targets } = besideFlood([pool("api", { ready: 100_000, inFlight: 0, spare: 1 })]);
    expect(targets.flood).toBeGreaterThanOrEqual(15);
  });
});
