import { afterEach, describe, expect, test, vi } from "vitest";
import { drawSetup } from "../../simulator/faults/draw.js";
import { runSeed, type SeedOptions } from "../../simulator/faults/run-seed.js";
import type { Setup } from "../../simulator/faults/setup.js";
import type { Snapshot } from "../../src/model/snapshot.js";
import { plan } from "../../src/planner/planner.js";
import { Crashes } from "../../src/scaler/state/crashes.js";
import { Rollout } from "../../src/scaler/state/rollout.js";
import { StateStore } from "../../src/scaler/state/state-store.js";
import { PoolRecord } from "../../src/scaler/state/tracked-pool.js";
import { WorkerRecord } from "../../src/scaler/state/tracked-worker.js";
import { WorkerTracker } from "../../src/scaler/state/worker-tracker.js";
import { TaskQueues } from "../../src/tasks/rules/task-queues.js";
import { filled, MINUTE, SECOND } from "../scaler/rig.js";

const SEEDS = Array.from({ length: 600 }, (_, index) => index + 1);
/** A safeguard is missed only in a world that needs it, and the others would cost time. */
const seedsWith = (has: (setup: Setup) => unknown) => SEEDS.filter((seed) => has(drawSetup(seed)));
const CALM_SEEDS = seedsWith(({ isCalm }) => isCalm);

test.each([1, 101, 201])("a hundred seeds from %d keep every invariant", async (from) => {
  const failures = [];
  for (let seed = from; seed < from + 100; seed++) {
    const violation = await runSeed(seed);
    if (violation) failures.push(`${violation.message} (npm run faults -- --seed ${seed})`);
  }
  expect(failures).toEqual([]);
});

test("a seed replays exactly", async () => {
  const replay = async (seed: number) => {
    const lines: string[] = [];
    await runSeed(seed, { trace: (line) => lines.push(line) });
    return lines;
  };
  expect(await replay(50)).toEqual(await replay(50));
  expect(await replay(50)).not.toEqual(await replay(51));
});

describe("the simulation catches a scaler that", () => {
  afterEach(() => void vi.restoreAllMocks());

  async function expectCaught(invariant: string, options?: SeedOptions, seeds = SEEDS) {
    const broken = new Set<string>();
    for (const seed of seeds) {
      if (broken.has(invariant)) break;
      const violation = await runSeed(seed, options);
      if (violation) broken.add(violation.invariant);
    }
    expect([...broken]).toContain(invariant);
  }

  test("trusts the cluster's list over what it has just started", async () => {
    const { reconcile } = WorkerTracker.prototype;
    vi.spyOn(WorkerTracker.prototype, "reconcile").mockImplementation(function (this: WorkerTracker, listed, instant) {
      for (const worker of [...this.all()]) if (worker.phase === "asked") this.forget(worker);
      return reconcile.call(this, listed, instant);
    });
    await expectCaught("max");
  });

  test("forgets which indexes its workers hold", async () => {
    vi.spyOn(WorkerTracker.prototype, "freeIndexes").mockImplementation(function* () {
      for (let index = 0; ; index++) yield index;
    });
    await expectCaught("index");
  });

  test("holds bad tasks against a pool's launch", async () => {
    vi.spyOn(Crashes.prototype, "forgive").mockImplementation(() => {});
    vi.spyOn(Crashes.prototype, "open", "get").mockImplementation(function (this: Crashes) {
      return 100 * this.inARow;
    });
    await expectCaught("bad-task", undefined, CALM_SEEDS);
  });

  test("judges a release only by whether it stays up", async () => {
    vi.spyOn(Rollout.prototype, "verdict", "get").mockReturnValue("sound");
    // Few seeds have a bad release that meets both a backlog and a record of successes.
    const rig = await filled({ isCalm: true }, 5 * SECOND);
    await rig.run(MINUTE);
    rig.pool("a").badRelease = "fails";
    rig.edit("a", "bad");
    await expect(rig.run(5 * MINUTE)).rejects.toMatchObject({ invariant: "bad-release" });
  });

  test.each([
    ["ignores caps", "cap", { cap: undefined }],
    ["gives no pool more than one worker", "idle-room", { max: 1 }],
  ])("%s", async (_, invariant, fields) => {
    const misled = (snapshot: Snapshot) => ({
      ...snapshot,
      pools: snapshot.pools.map((pool) => ({ ...pool, ...fields })),
    });
    const adapt = (parts) => ({ ...parts, planner: (snapshot) => parts.planner(misled(snapshot)) });
    await expectCaught(invariant, { adapt }, CALM_SEEDS);
  });

  test.each([
    ["does not know of maxPerNode", "max-per-node", { maxPerNode: undefined }],
    ["does not know of nodeLabels", "placement", { nodeLabels: {} }],
  ])("%s", async (_, invariant, fields) => {
    const unlimited = (entry) => ({ ...entry, spec: entry.spec && { ...entry.spec, ...fields } });
    const adapt = (parts) => ({
      ...parts,
      pools: { read: async (nowMs) => (await parts.pools.read(nowMs)).map(unlimited) },
    });
    await expectCaught(invariant, { adapt });
  });

  test("does not know of teams", async () => {
    const adapt = (parts) => ({ ...parts, settings: { ...parts.settings, teams: [] } });
    await expectCaught(
      "team-max",
      { adapt },
      seedsWith(({ settings }) => settings.teams.some(({ max }) => max < 1)),
    );
  });

  test("does not know of teams' shares", async () => {
    // In few seeds does the goal alone leave a team below its share for long.
    const contend = async (adapt?: SeedOptions["adapt"]) => {
      const settings = { teams: [{ name: "search", share: 0.5, max: 1 }] };
      const rig = await filled({ isCalm: true, nodes: [8], pools: { b: { team: "search" } }, settings, adapt }, MINUTE);
      rig.publish("b", 40, MINUTE);
      await rig.run(8 * MINUTE);
    };
    await contend();
    const forget = (parts) => ({ ...parts, settings: { ...parts.settings, teams: [] } });
    await expect(contend(forget)).rejects.toMatchObject({ invariant: "team-share" });
  });

  test("gives way to no other owner", async () => {
    const adapt = (parts) => ({ ...parts, settings: { ...parts.settings, yieldTo: "none" } });
    await expectCaught("blocked-job", { adapt }, CALM_SEEDS);
  });

  test("stops workers as they start", async () => {
    const planner = (snapshot: Snapshot) => {
      const starting = snapshot.workers.filter(({ state }) => state === "starting");
      return { ...plan(snapshot), stop: starting.map(({ id }) => ({ worker: id, how: "pill", reason: "" }) as const) };
    };
    const seeds = seedsWith(
      ({ isCalm, nodes, pools }) => isCalm && nodes.length < 5 && pools.every(({ maxWaitMs }) => !maxWaitMs),
    );
    await expectCaught("flapping", { adapt: (parts) => ({ ...parts, planner }) }, seeds);
  });

  test("takes unknown figures for zero", async () => {
    const empty = { kind: "known", ready: 0, inFlight: 0 } as const;
    await expectCaught("blind-shrink", {
      adapt: (parts) => ({
        ...parts,
        queues: {
          ...parts.queues,
          read: (pools) => parts.queues.read(pools).catch(() => new Map(pools.map(({ name }) => [name, empty]))),
        },
      }),
    });
  });

  test("deletes a pilled worker's job without waiting for it to drain", async () => {
    const { markListed } = WorkerRecord.prototype;
    vi.spyOn(WorkerRecord.prototype, "markListed").mockImplementation(function (this: WorkerRecord, ...read) {
      markListed.call(this, ...read);
      this.drained ||= this.pill?.sent === true;
    });
    await expectCaught("busy-kill");
  });

  test("kills where the queue does not hand the task out again", async () => {
    vi.spyOn(PoolRecord.prototype, "interruptible", "get").mockReturnValue(true);
    await expectCaught("task-lost");
  });

  test("does not check its lease once it has had it", async () => {
    await expectCaught("lease", {
      adapt: (parts) => {
        let hasLed = false;
        const isHeld = () => {
          hasLed ||= parts.lease.isHeld();
          return hasLed;
        };
        return { ...parts, lease: { ...parts.lease, isHeld } };
      },
    });
  });

  test("sends pills that it has not stored", async () => {
    vi.spyOn(StateStore.prototype, "save").mockImplementation(async (state) => {
      for (const worker of state.workers.all()) worker.pillStored = worker.pill !== undefined;
    });
    await expectCaught("state");
  });

  test("takes every consumer of its queues for its own", async () => {
    await expectCaught("foreign-job", {
      adapt: (parts) => {
        const read: typeof parts.queues.read = async (pools) => {
          const readings = await parts.queues.read(pools);
          for (const reading of readings.values()) {
            const ids = reading.kind === "known" ? [...(reading.activity?.keys() ?? [])] : [];
            for (const id of ids.filter((other) => other.includes("-x-"))) await parts.cluster.pill(id);
          }
          return readings;
        };
        return { ...parts, queues: { ...parts.queues, read } };
      },
    });
  });

  test("never deletes ended jobs", async () => {
    await expectCaught("not-quiet", {
      adapt: (parts) => ({ ...parts, cluster: { ...parts.cluster, remove: async () => {} } }),
    });
  });

  test("has task rules which take the result of an attempt that is over", async () => {
    const { heldBy } = TaskQueues.prototype;
    vi.spyOn(TaskQueues.prototype, "heldBy").mockImplementation(function (this: TaskQueues, worker) {
      return Object.assign(new Map(heldBy.call(this, worker)), { has: () => true });
    });
    await expectCaught("result-twice");
  });
});
