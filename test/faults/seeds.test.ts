import { afterEach, describe, expect, test, vi } from "vitest";
import { runSeed, type SeedOptions } from "../../simulator/faults/run-seed.js";
import { StateStore } from "../../src/scaler/state/state-store.js";
import { TrackedPool } from "../../src/scaler/state/tracked-pool.js";
import { WorkerRecord } from "../../src/scaler/state/tracked-worker.js";
import { WorkerTracker } from "../../src/scaler/state/worker-tracker.js";
import { TaskQueues } from "../../src/tasks/rules/task-queues.js";

const SEEDS = 300;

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

  async function expectCaught(invariant: string, options?: SeedOptions) {
    const broken = new Set<string>();
    for (let seed = 1; seed <= SEEDS && !broken.has(invariant); seed++) {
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
    vi.spyOn(TrackedPool.prototype, "interruptible", "get").mockReturnValue(true);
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
