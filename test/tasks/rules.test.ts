import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { HeldAttempt } from "../../src/tasks/rules/batch.js";
import { NO_SPECULATION } from "../../src/tasks/rules/model.js";
import { progressOf } from "../../src/tasks/rules/progress.js";
import { TaskQueues } from "../../src/tasks/rules/task-queues.js";

const RULES = { deadlineMs: 600_000, maxAttempts: 3, speculation: NO_SPECULATION };
const speculating = (thresholdPercent: number) => ({ speculation: { ...NO_SPECULATION, thresholdPercent } });

/** Queues with heartbeats every second, and times in seconds. A worker is on the node that its name begins with. */
function start(total: number, rules = {}, plan = {}) {
  const aborted: string[] = [];
  const failures: string[] = [];
  const taskQueues = new TaskQueues(1000, {
    attemptEnded: ({ id }, reason) => reason && aborted.push(id),
    taskFailed: (_, number, error) => failures.push(`${number}: ${error}`),
  });
  const world = { nowMs: 0, frozen: new Set<string>() };
  function add(id: string, count: number, rest = {}) {
    const batch = taskQueues.create(
      { id, pool: "q", queue: "q", source: { kind: "stored" }, rules: { ...RULES, ...rules }, ...rest },
      world.nowMs,
    );
    taskQueues.accept(batch, count);
    return batch;
  }
  const batch = add("b", total, plan);
  return {
    ...{ taskQueues, batch, aborted, failures, world, add },
    after: (id: string, count: number, allAtOnce = false) =>
      add(id, count, { source: { kind: "results", batch: "b", allAtOnce } }),
    take: (id: string) => taskQueues.lease({ id, queue: "q", node: id[0] }, "", world.nowMs),
    finish: (held: HeldAttempt) => held.batch.complete(held, 0, world.nowMs),
    fail: (held: HeldAttempt) => held.batch.drop(held, { error: "broken" }, world.nowMs),
    progress: (of = batch) => progressOf(of, world.nowMs),
    pass(seconds: number) {
      for (let second = 0; second < seconds; second++) {
        world.nowMs += 1000;
        for (const held of taskQueues.batches().flatMap((it) => [...it.held])) {
          if (!world.frozen.has(held.attempt.worker)) taskQueues.heartbeat(held, world.nowMs);
        }
        taskQueues.tick(world.nowMs);
      }
    },
  };
}

describe("the package list", () => {
  it("reopens a package at its deadline, which heartbeats do not extend, and lets the late attempt win", () => {
    const { take, pass, finish, progress, aborted } = start(1);
    const late = take("a");
    pass(599);
    expect(take("b")).toBeUndefined();
    pass(1);
    expect(take("b").id).toBe("b.1.2");
    pass(100);
    finish(late);
    expect(aborted).toEqual(["b.1.2"]);
    expect(progress()).toMatchObject({ state: "done", done: 1 });
  });

  it("reopens sooner on missed heartbeats, and closes again if they come back", () => {
    const { take, pass, batch, world } = start(1);
    take("a");
    world.frozen.add("a");
    pass(3);
    expect(batch.ready).toBe(0);
    pass(1);
    expect(batch.ready).toBe(1);
    world.frozen.clear();
    pass(1);
    expect(batch.ready).toBe(0);
  });

  it("ends a late attempt only when its worker is needed", () => {
    const { take, pass, aborted, add } = start(1);
    take("a");
    pass(600);
    take("b");
    pass(100);
    expect(aborted).toEqual([]);
    add("other", 1);
    pass(31);
    expect(aborted).toEqual(["b.1.1"]);
  });

  it("kills every attempt when the last one's deadline passes", () => {
    const { take, pass, aborted, failures, progress } = start(1);
    for (const worker of ["a", "b", "c"]) {
      expect(aborted).toEqual([]);
      take(worker);
      pass(600);
    }
    expect(aborted).toEqual(["b.1.1", "b.1.2", "b.1.3"]);
    expect(failures).toEqual(["1: missed its deadline of 10m"]);
    expect(progress()).toMatchObject({ state: "failed", warnings: [{ kind: "short-deadline" }] });
  });

  it("finishes the rest after a package has failed", () => {
    const { take, fail, finish, progress } = start(2);
    for (const attempt of [1, 2, 3]) {
      const held = take("a");
      expect(held.id).toBe(`b.1.${attempt}`);
      fail(held);
    }
    expect(progress()).toMatchObject({ state: "running", failed: 1, open: 1 });
    finish(take("a"));
    expect(progress()).toMatchObject({ state: "failed", failed: 1, done: 1 });
  });

  it.each([
    ["killed", "running"],
    ["failed", "failed"],
    ["lost", "failed"],
  ] as const)("after its only attempt's worker is %s, a batch is %s", (ending, state) => {
    const { take, taskQueues, batch } = start(1, { maxAttempts: 1 });
    take("a");
    taskQueues.workerEnded("a", ending, 0);
    expect(batch.state).toBe(state);
  });

  it("judges nobody for the time in which the master was away", () => {
    const { take, taskQueues, world, pass, batch } = start(1, { maxAttempts: 1 });
    take("a");
    world.nowMs += 3_600_000;
    taskQueues.allowTimeToReport(world.nowMs);
    pass(2);
    expect(batch.state).toBe("running");
    pass(1);
    expect(batch.state).toBe("failed");
  });
});

describe("speculation", () => {
  it.each([
    { usualS: 5, thirdS: 10, startsS: [20, 40], doneS: 50 },
    { usualS: 100, thirdS: 100, startsS: [200, 400], doneS: 500 },
  ])(
    "with nine tasks of $usualS s, gives the tenth new attempts at $startsS s",
    ({ usualS, thirdS, startsS, doneS }) => {
      const { take, pass, finish, world, aborted, batch } = start(10, speculating(90));
      const firsts = [..."0123456789"].map(take);
      pass(usualS);
      firsts.slice(0, 9).forEach(finish);
      const rivals: HeldAttempt[] = [];
      while (batch.state === "running") {
        pass(1);
        const rival = take(`${rivals.length}`);
        if (rival) rivals.push(rival);
        if (rivals[1] && world.nowMs - rivals[1].attempt.startedAtMs === thirdS * 1000) finish(rivals[1]);
      }
      expect(rivals.map(({ attempt }) => attempt.startedAtMs / 1000)).toEqual(startsS);
      expect([world.nowMs / 1000, aborted]).toEqual([doneS, ["b.10.1", "b.10.2"]]);
    },
  );

  it.each([
    { percent: 100, finished: 9, ready: 0 },
    { percent: 90, finished: 8, ready: 0 },
    { percent: 89, finished: 8, ready: 2 },
    { percent: 9, finished: 0, ready: 10 },
  ])("at $percent% with $finished of 10 done, asks for $ready rivals", ({ percent, finished, ready }) => {
    const { take, pass, finish, taskQueues } = start(10, speculating(percent));
    [..."0123456789"].map(take).slice(0, finished).forEach(finish);
    pass(20);
    expect(taskQueues.figures("q", 0)).toMatchObject({ ready, inFlight: 10 - finished, published: 10 });
  });

  it("keeps the mean of the tasks that started the watch", () => {
    const { take, pass, finish, batch } = start(3, { ...speculating(34), maxAttempts: 2 });
    const [first, second] = [take("a"), take("b")];
    pass(15);
    finish(first);
    pass(14);
    finish(second);
    take("c");
    pass(30);
    expect(batch.ready).toBe(1);
  });

  it("puts a rival on another node where there is one", () => {
    const { take, pass } = start(1, speculating(0));
    take("a1");
    take("b1");
    pass(20);
    expect(take("a2")).toBeUndefined();
    expect(take("b1").id).toBe("b.1.2");
    pass(20);
    expect(take("a2").id).toBe("b.1.3");
  });
});

describe("stages", () => {
  it("opens a package when its own input is done, in whatever order", () => {
    const { take, finish, after, progress } = start(3);
    const later = after("later", 3);
    const [one, two] = [take("a"), take("b"), take("c")];
    expect(progress(later)).toMatchObject({ state: "running", blocked: 3, open: 0 });
    finish(two);
    expect([take("d").id, take("e")]).toEqual(["later.2.1", undefined]);
    finish(one);
    expect(take("e").id).toBe("later.1.1");
  });

  it("waits for all of an earlier stage, fails with it, and resumes with its retry", () => {
    const { take, finish, fail, after, pass, taskQueues } = start(2, { maxAttempts: 1 });
    const sum = after("sum", 1, true);
    finish(take("a"));
    fail(take("a"));
    pass(1);
    expect([sum.state, take("a")]).toEqual(["failed", undefined]);
    expect(taskQueues.retry(sum, 0)).toBe(1);
    finish(take("a"));
    expect(take("a").id).toBe("sum.1.1");
  });

  it("preempts a later stage for an earlier one's new attempt, which costs it no attempt", () => {
    const { take, finish, after, pass, aborted, taskQueues } = start(2, { maxAttempts: 1 });
    const later = after("later", 2);
    const [first] = [take("a"), take("b")];
    finish(first);
    take("a");
    taskQueues.workerEnded("b", "killed", 0);
    pass(31);
    expect(aborted).toEqual(["later.1.1"]);
    const rerun = take("a");
    expect(rerun.id).toBe("b.2.2");
    finish(rerun);
    finish(take("a"));
    finish(take("a"));
    expect(later.state).toBe("done");
  });

  it("cancels later stages with an earlier one", () => {
    const { take, after, taskQueues, batch, aborted } = start(2);
    const later = after("later", 2);
    take("a");
    taskQueues.cancel(batch, 0);
    expect([batch.state, later.state, aborted, take("a")]).toEqual(["cancelled", "cancelled", ["b.1.1"], undefined]);
  });
});

describe("saying what went wrong", () => {
  it("names stragglers, also with speculation off", () => {
    const { take, pass, finish, progress } = start(2);
    take("a1");
    finish(take("b1"));
    pass(21);
    expect(progress().stragglers).toEqual([{ package: 1, attempt: 1, worker: "a1", node: "a", runningMs: 21_000 }]);
  });

  it("blames the deadline for most packages that miss it, but not for one that hangs at every attempt", () => {
    const { take, pass, finish, progress } = start(3);
    take("a");
    finish(take("b"));
    for (const worker of ["c", "d"]) {
      pass(600);
      expect(take(worker).task.number).toBe(1);
    }
    pass(600);
    expect(progress()).toMatchObject({ failed: 1, warnings: [] });
    take("e");
    pass(600);
    expect(progress().warnings).toMatchObject([{ message: expect.stringContaining("2 packages missed it") }]);
  });

  it.each([
    [10, []],
    [40, [{ kind: "no-more-throughput" }]],
  ])("when four times the workers take %i s a package instead of 10 s, warns of %j", (seconds, warnings) => {
    const { take, pass, finish, progress } = start(200);
    for (const [workers, roundS] of [...Array(5).fill([4, 10]), ...Array(5).fill([16, seconds])]) {
      const held = Array.from({ length: workers }, (_, at) => take(`w${at}`));
      pass(roundS);
      held.forEach(finish);
    }
    expect(progress().warnings).toMatchObject(warnings);
  });

  it("serves a batch that is due first, tells the scaler, and warns when the estimate misses it", () => {
    const { take, pass, finish, progress, add, taskQueues } = start(30);
    const due = add("due", 10, { finishByMs: 60_000 });
    expect(taskQueues.figures("q", 0).dueInMs).toBe(240_000);
    const [first] = [take("a"), take("b")];
    pass(10);
    finish(first);
    const third = take("a");
    expect(progress(due)).toMatchObject({ assigned: 2, timeLeftMs: 40_000, warnings: [] });
    pass(30);
    finish(third);
    expect(progress(due).warnings).toMatchObject([{ kind: "finish-by" }]);
  });

  it.each([
    [false, 91_000],
    [true, null],
  ])("hurries the stage that feeds a due one, and counts the wait for it (all at once: %s)", (allAtOnce, leftMs) => {
    const { take, pass, finish, progress, add, taskQueues, world } = start(10);
    const source = { kind: "results", batch: "b", allAtOnce };
    const due = add("due", allAtOnce ? 1 : 10, { queue: "other", source, finishByMs: 60_000 });
    expect(taskQueues.figures("q", 0).dueInMs).toBe(60_000);
    const first = take("a");
    pass(10);
    finish(first);
    const fed = taskQueues.lease({ id: "o", queue: "other", node: "o" }, "", world.nowMs);
    pass(1);
    if (fed) finish(fed);
    take("a");
    expect(progress(due)).toMatchObject({ timeLeftMs: leftMs, warnings: [{ kind: "finish-by" }] });
    taskQueues.cancel(due, world.nowMs);
    expect(taskQueues.figures("q", world.nowMs).dueInMs).toBeUndefined();
  });
});

it("under any events, finishes each package of two stages exactly once", () => {
  const step = fc.tuple(fc.constantFrom("take", "take", "finish", "fail", "kill", "freeze", "pass"), fc.nat(99));
  const property = fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
    const it = start(6, { ...speculating(30), deadlineMs: 40_000 });
    const stages = [it.batch, it.after("later", 6)];
    const winners: string[] = [];
    const finish = (held: HeldAttempt) => {
      winners.push(`${held.batch.record.id}.${held.task.number}`);
      expect(winners).toContain(`b.${held.task.number}`);
      it.finish(held);
    };
    for (const [action, pick] of steps) {
      const all = stages.flatMap((stage) => [...stage.held]);
      const held = all[pick % all.length];
      if (action === "take") it.take(`${pick}`);
      if (action === "pass") it.pass(pick % 30);
      if (held && action === "finish") finish(held);
      if (held && action === "fail") it.fail(held);
      if (held && action === "kill") it.taskQueues.workerEnded(held.attempt.worker, "killed", it.world.nowMs);
      if (held && action === "freeze") it.world.frozen.add(held.attempt.worker);
      for (const { task } of all) expect(task.used).toBeLessThanOrEqual(3);
      for (const { blocked, open, assigned } of stages.map(it.progress))
        expect(Math.min(blocked, open, assigned)).toBeGreaterThanOrEqual(0);
    }
    for (const stage of stages) for (const held of stage.held) finish(held);
    it.taskQueues.retry(stages[1], it.world.nowMs);
    for (let held = it.take("x"); held; held = it.take("x")) finish(held);
    expect([winners.length, new Set(winners).size, ...stages.map(({ state }) => state)]).toEqual([
      12,
      12,
      "done",
      "done",
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
