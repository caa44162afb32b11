import { describe, expect, it } from "vitest";
import type { HeldAttempt } from "../../src/tasks/rules/batch.js";
import { NO_SPECULATION } from "../../src/tasks/rules/model.js";
import { TaskQueues } from "../../src/tasks/rules/task-queues.js";

const RULES = { deadlineMs: 600_000, maxAttempts: 3, speculation: NO_SPECULATION };

function start(total: number) {
  const queues = new TaskQueues(1000);
  const batch = queues.create({ id: "b", pool: "q", queue: "q", source: { kind: "published" }, rules: RULES }, 0);
  queues.accept(batch, total);
  const take = (id: string, nowMs = 0) => queues.lease({ id, queue: "q", node: "n" }, "", nowMs);
  function fill(id: string, slots: number, nowMs = 0) {
    while (queues.heldBy(id).size < slots && take(id, nowMs));
    return [...queues.heldBy(id).values()];
  }
  return { queues, batch, take, fill, finish: (held: HeldAttempt) => batch.complete(held, 0, 0) };
}

const numbersOf = (held: HeldAttempt[]) => held.map(({ task }) => task.number);

describe("a task that kills its worker", () => {
  it.each([
    [1, 3],
    [8, 4],
  ])("fails alone, after the fresh tasks, with %i slots and %i crashes", (slots, crashes) => {
    const { queues, batch, fill, finish } = start(30);
    const doneAtCrash = [];
    while (batch.ready + batch.held.size > 0) {
      const id = `w${doneAtCrash.length}`;
      const held = fill(id, slots);
      if (!numbersOf(held).includes(5)) finish(held[0]);
      else {
        doneAtCrash.push(batch.record.done);
        queues.workerEnded(id, "failed", 0);
      }
    }
    expect([batch.record.done, [...batch.tasks.failed.keys()]]).toEqual([29, [5]]);
    expect(doneAtCrash).toHaveLength(crashes);
    expect(doneAtCrash[1]).toBeGreaterThanOrEqual(30 - slots);
    expect(queues.figures("q", 0).failures).toMatchObject({
      held: 1,
      lastCause: `worker w${crashes - 1} failed while it ran the task`,
    });
  });

  it("is not starved by a stream that keeps every worker busy, and empties only one of them", () => {
    const { queues, batch, take, fill, finish } = start(20);
    take("crashed");
    queues.workerEnded("crashed", "failed", 0);
    let held = [];
    for (let round = 0; round < 30 && !numbersOf(held.flat()).includes(1); round++) {
      for (const [first] of held) finish(first);
      queues.accept(batch, batch.record.total + 10);
      held = ["a", "b"].map((id) => fill(id, 4));
    }
    expect(held.map(({ length }) => length).sort()).toEqual([1, 4]);
    expect(numbersOf(held.find(({ length }) => length === 1))).toEqual([1]);
  });

  it("costs its neighbours nothing when it only freezes the worker, unless that wakes again", () => {
    const { queues, fill } = start(2);
    const held = fill("frozen", 2);
    queues.tick(4000);
    expect(held.map(({ task }) => task.used)).toEqual([0, 0]);
    queues.heartbeat(held[0], 4000);
    expect(held[0].task).toMatchObject({ used: 1, state: "assigned", suspectBehind: undefined });
    queues.workerEnded("frozen", "failed", 4000);
    expect(held.map(({ task }) => task.used)).toEqual([0, 0]);
    expect(fill("next", 2, 4000)).toHaveLength(1);
  });

  it("is not suspected when the scaler kills the worker, or its node is lost", () => {
    const { queues, fill } = start(9);
    for (const ending of ["killed", "lost"] as const) {
      expect(numbersOf(fill(ending, 2))).toEqual([1, 2]);
      queues.workerEnded(ending, ending, 0);
    }
    expect(numbersOf(fill("next", 3))).toEqual([1, 2, 3]);
  });
});

it("a release that crashes on every task fails none before it has tried them all", () => {
  const { queues, batch, take } = start(50);
  for (let crash = 0; crash < 100; crash++) {
    take(`w${crash}`);
    queues.workerEnded(`w${crash}`, "failed", 0);
  }
  expect([batch.tasks.failed.size, queues.figures("q", 0).failures.total]).toEqual([0, 100]);
});
