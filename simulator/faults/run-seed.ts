import { formatDuration } from "../../src/model/format.js";
import { messageOf } from "../../src/model/problems.js";
import type { Control } from "../../src/scaler/api.js";
import { drawLoad, drawSetup, STORM_MS } from "./draw.js";
import { Violation } from "./judge.js";
import { type Adapt, Simulation } from "./simulation.js";
import { drawStorm } from "./storm.js";

/** After the faults, all must be over within this time, unless a long backlog is still being worked off. */
const RECOVERY_MS = 2 * 3_600_000;
/** A pool that has never finished a task is probed rarely, and each probe uses up one attempt of one bad task. */
const BAD_TASKS_MS = 12 * 3_600_000;
const OPERATOR_LOOKS_EVERY_MS = 20 * 60_000;

export interface SeedOptions {
  readonly adapt?: Adapt | undefined;
  readonly trace?: ((line: string) => void) | undefined;
}

/** Faults for a while, and then none. Gives the first violation, if there is one. */
export async function runSeed(seed: number, { adapt, trace }: SeedOptions = {}): Promise<Violation | undefined> {
  const simulation = new Simulation(drawSetup(seed), adapt);
  const { world } = simulation;
  world.trace = trace && ((line) => trace(`${String(world.nowMs / 1000).padStart(5)}s ${line}`));
  drawLoad(world);
  const controls = drawStorm(simulation);
  try {
    await runThroughFaults(simulation, controls);
    await recover(simulation);
  } catch (error) {
    if (error instanceof Violation) return error;
    return new Violation("crash", world.nowMs, (error instanceof Error && error.stack) || messageOf(error));
  }
  const [task] = world.tasks.unfinished.keys();
  const trouble = task === undefined ? whyNotQuiet(simulation) : `task ${task} has not finished`;
  if (!trouble) return undefined;
  world.trace?.(`status: ${JSON.stringify(simulation.leader?.scaler.status())}`);
  const detail = `${formatDuration(world.nowMs - STORM_MS)} after the faults, ${trouble}`;
  return new Violation(task === undefined ? "not-quiet" : "task-lost", world.nowMs, detail);
}

/** Runs to the end of the faults. An operator repeats a control until it is confirmed, unless that would do harm. */
async function runThroughFaults(simulation: Simulation, controls: Control[]): Promise<void> {
  const { world } = simulation;
  while (world.nowMs <= STORM_MS || (controls.length > 0 && world.nowMs < STORM_MS + RECOVERY_MS)) {
    await simulation.run(10_000);
    const [control] = controls;
    if (!control) continue;
    const confirmed = await simulation.control(control);
    if (confirmed || control.type === "pin" || control.type === "roll") controls.shift();
  }
}

/**
 * Runs until all is quiet. Readings that lie can get a sound release rejected, and a damaged state can bring an old
 * pause or pin back. Only an operator can undo either.
 */
async function recover(simulation: Simulation): Promise<void> {
  const { world, judge } = simulation;
  const isDone = (): boolean => world.tasks.unfinished.size === 0 && !whyNotQuiet(simulation);
  let isWorking = false;
  for (let waitedMs = 0; (waitedMs < RECOVERY_MS || isWorking) && !isDone(); waitedMs += OPERATOR_LOOKS_EVERY_MS) {
    const { finished } = world.tasks;
    await simulation.run(OPERATOR_LOOKS_EVERY_MS, isDone);
    const onlyBadTasksLeft = [...world.tasks.unfinished.values()].every(({ isPoison }) => isPoison);
    isWorking =
      world.tasks.finished > finished ||
      (onlyBadTasksLeft && world.tasks.unfinished.size > 0 && waitedMs < BAD_TASKS_MS);
    for (const { name, limit, ready, paused, pin } of simulation.leader?.scaler.status().pools ?? []) {
      const needsOperator = limit === "roll-halted" && (!world.setup.isCalm || ready === 0);
      if (needsOperator) await simulation.control({ type: "clear-error", pool: name });
      if (paused && judge.stateDamaged) await simulation.control({ type: "resume", pool: name });
      if (pin && judge.stateDamaged) await simulation.control({ type: "unpin", pool: name });
    }
  }
}

/** What shows that the scaler has not gone quiet yet. */
function whyNotQuiet({ world, judge, leader }: Simulation): string | undefined {
  if (world.nowMs - judge.lastWriteAtMs <= 2 * world.setup.settings.scaleAfterMs)
    return "it still writes to the cluster";
  if (!leader) return "no daemon leads";
  for (const { id, phase, pilled } of world.jobs.values()) {
    if (phase !== "running" || pilled) return `job ${id} is ${pilled ? "pilled and " : ""}${phase}`;
  }
  for (const { spec, folderGone } of world.pools.values()) {
    const workers = world.workersOf(spec.name).length;
    if (workers > (folderGone ? 0 : Math.max(spec.min, spec.spare ?? 0)))
      return `pool ${spec.name} has ${workers} workers and no tasks`;
  }
  return leader.scaler.status().warnings[0];
}
