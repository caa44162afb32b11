import { describe, expect, it, onTestFinished } from "vitest";
import type { PoolSpec } from "../../src/ports/pool-spec.js";
import type { QueueFigures, Queues } from "../../src/ports/queues.js";
import type { QueueRouter } from "../../src/queues/router.js";
import { waitFor } from "../support/wait.js";

/** A worker that holds one task, and takes no other. */
export interface Holder {
  /** Completes the task. The worker stays connected. */
  finish(): unknown;
  /** Ends as a killed process would. Required by the trait `redelivers`, unless `workerEnded` does it all. */
  die?(): unknown;
  /** Fails the task for good, with `CAUSE` in its error. Required by the trait `failures`. */
  fail?(): unknown;
}

/** Made afresh for each test. Any method may return a promise. */
export interface QueuesHarness {
  queues: Queues;
  /** A pool with an empty queue of its own, which exists. The name holds characters that need escaping. */
  pool(name: string): PoolSpec | Promise<PoolSpec>;
  publish(pool: PoolSpec, count: number): unknown;
  /** Resolves once a worker with this id holds one of the pool's tasks. */
  take(pool: PoolSpec, workerId: string): Holder | Promise<Holder>;
  /** Lets time pass until `probe` is truthy. Default: `waitFor`. */
  until?(what: string, probe: () => unknown): Promise<unknown>;
  /** A pool whose queue does not exist. Required by the trait `missing`. */
  missingPool?(): PoolSpec | Promise<PoolSpec>;
  /** A pool whose source does not answer, with `SECRET` as its password if it takes one. Required by `remote`. */
  unreachablePool?(): PoolSpec | Promise<PoolSpec>;
}

export interface QueuesTraits {
  /** It counts running tasks. Otherwise `inFlight` is `null`. */
  inFlight: boolean;
  /** It has `published` and `completed` totals. */
  counters: boolean;
  /** It says which worker is busy. */
  activity: boolean;
  /** A killed worker's task is ready again, within the time of a test. */
  redelivers: boolean;
  /** It can tell that a queue does not exist. */
  missing: boolean;
  /** Its source can be out of reach. */
  remote: boolean;
  /** It gives the age of the oldest ready task. */
  age?: boolean;
  /** It counts the tasks that have failed for good, and may also list them with their cause, and retry them. */
  failures?: "counted" | "listed" | "retried";
  /** `false` for a simulated world, whose pools have one queue each. */
  lists?: false;
}

export const CAUSE = "the scan is upside down";

export const SECRET = "hunter2-do-not-show";

async function drive(open: () => QueuesHarness | Promise<QueuesHarness>) {
  const harness = await open();
  const { queues } = harness;
  onTestFinished(() => queues.close());
  const pool = await harness.pool("scans 100%/ü");

  /** Figures may lag, so this waits for the first reading that passes `assert`. */
  async function shows(assert: (figures: QueueFigures) => void, of = pool) {
    let figures: QueueFigures;
    let failure: unknown;
    const probe = async () => {
      try {
        figures = (await queues.read([of])).get(of.name) as QueueFigures;
        expect(figures).toMatchObject({ kind: "known" });
        assert(figures);
        return true;
      } catch (error) {
        failure = error;
        return false;
      }
    };
    await (harness.until ?? waitFor)(`the figures of ${of.name}`, probe).catch((error) => {
      throw failure ?? error;
    });
    return figures;
  }
  const has = (fields: Partial<QueueFigures>, of = pool) =>
    shows((figures) => expect(figures).toMatchObject(fields), of);
  return { harness, queues, pool, shows, has };
}

/** What the scaler relies on in every `Queues`. It closes `queues`. */
export function queuesContract(name: string, traits: QueuesTraits, open: () => QueuesHarness | Promise<QueuesHarness>) {
  const flying = (count: number) => (traits.inFlight ? count : null);

  describe(`${name} keeps the queues contract`, () => {
    it("counts each pool's ready tasks, and takes none by reading or checking", async () => {
      const { harness, queues, pool, has } = await drive(open);
      const other = await harness.pool("other");
      await harness.publish(pool, 5);
      await harness.publish(other, 2);
      await has({ ready: 5, inFlight: flying(0) });
      await has({ ready: 2, inFlight: flying(0) }, other);
      expect((await queues.check([pool, other])).filter(({ severity }) => severity === "error")).toEqual([]);
      const readings = await queues.read([pool, other]);
      expect([readings.get(pool.name), readings.get(other.name)]).toMatchObject([{ ready: 5 }, { ready: 2 }]);
      expect((await queues.read([])).size).toBe(0);
    });

    it("follows a task from ready through in flight to done", async () => {
      const { harness, pool, has } = await drive(open);
      await harness.publish(pool, 1);
      await has({ ready: 1, inFlight: flying(0) });
      const holder = await harness.take(pool, "worker-1");
      await has({ ready: 0, inFlight: flying(1) });
      await holder.finish();
      await has({ ready: 0, inFlight: flying(0) });
    });

    it.runIf(traits.lists ?? true)("gives a pool of several queues their sums", async () => {
      const { harness, pool, has } = await drive(open);
      const low = await harness.pool("low");
      await harness.publish(pool, 2);
      await harness.publish(low, 3);
      await harness.take(low, "worker-1");
      await has({ ready: 4, inFlight: flying(1) }, { ...pool, lowerQueues: [low.queue] });
    });

    it.runIf(traits.age)("gives the age of the oldest ready task, not of the newest", async () => {
      const { harness, pool, shows } = await drive(open);
      expect((await shows(() => {})).oldestReadyMs ?? 0).toBe(0);
      await harness.publish(pool, 1);
      await shows(({ oldestReadyMs }) => expect(oldestReadyMs).toBeGreaterThan(1200));
      await harness.publish(pool, 1);
      const { oldestReadyMs } = await shows(({ ready }) => expect(ready).toBe(2));
      expect(oldestReadyMs).toBeGreaterThan(1200);
      expect(oldestReadyMs).toBeLessThan(600_000);
    });

    it.runIf(traits.failures)("shows a failed task, which is no demand", async () => {
      const { harness, queues, pool, has } = await drive(open);
      await harness.publish(pool, 1);
      await (await harness.take(pool, "worker-1")).fail();
      await has({ ready: 0, inFlight: flying(0), failures: { held: 1 } });
      const tasks = traits.failures === "counted" ? [] : [{ queue: pool.queue, cause: expect.stringContaining(CAUSE) }];
      expect(await (queues as QueueRouter).failed(pool, 10)).toMatchObject({ count: 1, tasks });
      const retrying = (queues as QueueRouter).retry(pool);
      if (traits.failures !== "retried") return expect(retrying).rejects.toThrow("offers no way to retry");
      expect(await retrying).toBe(1);
      await has({ ready: 1, failures: { held: 0 } });
    });

    it.runIf(traits.failures && traits.missing)(
      "does not say of a misspelt queue that nothing has failed",
      async () => {
        const { harness, queues } = await drive(open);
        const missing = await harness.missingPool();
        await expect((queues as QueueRouter).failed(missing, 10)).rejects.toThrow(missing.queue);
        await expect((queues as QueueRouter).retry(missing)).rejects.toThrow(missing.queue);
      },
    );

    it.runIf(traits.counters)("keeps running totals", async () => {
      const { harness, pool, has } = await drive(open);
      await harness.publish(pool, 3);
      await has({ ready: 3, published: 3 });
      await (await harness.take(pool, "worker-1")).finish();
      await harness.publish(pool, 2);
      await has({ ready: 4, published: 5, completed: 1 });
    });

    it("never gives a busy worker as idle", async () => {
      const { harness, pool, shows } = await drive(open);
      await harness.publish(pool, 1);
      await shows(({ ready }) => expect(ready).toBe(1));
      await harness.take(pool, "worker-1");
      const { activity } = await shows((figures) => {
        expect(figures).toMatchObject({ ready: 0, inFlight: flying(1) });
        if (traits.activity) expect(figures.activity?.get("worker-1")).toMatchObject({ tasks: 1 });
      });
      expect(activity?.get("worker-1")?.tasks).not.toBe(0);
    });

    it.runIf(traits.activity)("tells a worker that has finished from one that has not", async () => {
      const { harness, pool, shows } = await drive(open);
      await harness.publish(pool, 2);
      const first = await harness.take(pool, "worker-1");
      await harness.take(pool, "worker-2");
      await first.finish();
      await shows(({ activity }) => {
        expect(activity.get("worker-1")?.tasks ?? 0).toBe(0);
        expect(activity.get("worker-2")).toMatchObject({ tasks: 1 });
      });
    });

    it.runIf(traits.redelivers)("hands out a killed worker's task again, once", async () => {
      const { harness, queues, pool, has } = await drive(open);
      expect(queues.redelivers(pool)).toBe(true);
      await harness.publish(pool, 2);
      const holder = await harness.take(pool, "worker-1");
      await has({ ready: 1, inFlight: flying(1) });
      await holder.die?.();
      await queues.workerEnded?.("worker-1", "killed");
      await queues.workerEnded?.("worker-1", "killed");
      await has({ ready: 2, inFlight: flying(0) });
    });

    it.runIf(traits.missing)("reports a missing queue as missing, and still reads the others", async () => {
      const { harness, queues, pool, has } = await drive(open);
      const missing = await harness.missingPool();
      await harness.publish(pool, 1);
      await has({ ready: 1 });
      const readings = await queues.read([missing, pool]);
      expect(readings.get(missing.name)).toMatchObject({ kind: "missing", cause: expect.stringMatching(/\w/) });
      expect(readings.get(pool.name)).toMatchObject({ kind: "known", ready: 1 });
      expect(await queues.check([missing])).not.toEqual([]);
      if (traits.lists === false) return;
      const partly = await queues.read([{ ...pool, lowerQueues: [missing.queue] }]);
      expect(partly.get(pool.name)).toEqual({ kind: "unknown", cause: expect.stringContaining(missing.queue) });
    });

    it.runIf(traits.remote)("reads a source that is down as unknown, and keeps its password secret", async () => {
      const { harness, queues } = await drive(open);
      const down = await harness.unreachablePool();
      const reading = await queues.read([down]).then(
        (readings) => readings.get(down.name) ?? { kind: "unknown" },
        (error) => ({ kind: "unknown", cause: error.message }),
      );
      const problems = await queues.check([down]);
      expect(reading.kind).toBe("unknown");
      expect(problems).toContainEqual(expect.objectContaining({ severity: "error" }));
      expect(JSON.stringify([reading, problems])).not.toContain(SECRET);
    });
  });
}
