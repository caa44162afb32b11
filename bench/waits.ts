import { makespanBound } from "../simulator/bound/bound.js";
import type { Figures } from "../simulator/figures.js";
import { kedaWithPriority } from "../simulator/peers/keda-priority.js";
import { Random } from "../simulator/random.js";
import { runScenario } from "../simulator/run.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import type { Scenario } from "../simulator/scenario/scenario.js";
import { WorkloadBuilder } from "../simulator/scenario/workload.js";
import { poolwright } from "../simulator/strategies/poolwright.js";
import { geometricMean, percent, printTable, ratio } from "./figures.js";
import { hasReferenceData, referencePath, WAITS } from "./reference.js";

const ALLOWED_LATE = 0.01;
const PEER_TUNINGS = [1, 0.8].flatMap((utilization) =>
  [30_000, 120_000].map((downWindowMs) => ({ utilization, downWindowMs })),
);
/** Moving each arrival by up to this much makes a new draw of a stream, with the same rhythm. */
const JITTER_MS = 60_000;

const worstLate = ({ pools }: Figures): number => Math.max(...Object.values(pools).map(({ late = 0 }) => late));

/** The peer is tuned for each scenario with hindsight: its fastest run that is on time, or else its least late. */
async function bestPeerRun(scenario: Scenario): Promise<Figures> {
  const runs: Figures[] = [];
  for (const tuning of PEER_TUNINGS) runs.push(await runScenario(scenario, kedaWithPriority(tuning)));
  const excess = (run: Figures): number => Math.max(ALLOWED_LATE, worstLate(run));
  return runs.sort((a, b) => excess(a) - excess(b) || a.makespan - b.makespan)[0];
}

/** Tasks swap lengths within their pool. Those that arrive in the same second as many others stay one burst. */
function redrawn(scenario: Scenario): Scenario {
  const { arrivalMs, durationMs, pool } = scenario.workload;
  const random = new Random(2, scenario.name);
  const lengths = scenario.pools.map((_, index) => durationMs.filter((_, task) => pool[task] === index));
  const perSecond = new Map<number, number>();
  for (const ms of arrivalMs) perSecond.set(Math.floor(ms / 1000), (perSecond.get(Math.floor(ms / 1000)) ?? 0) + 1);
  const builder = new WorkloadBuilder();
  for (const [task, ms] of arrivalMs.entries()) {
    const shiftMs = perSecond.get(Math.floor(ms / 1000)) >= 25 ? 0 : random.uniform() * JITTER_MS;
    const ofPool = lengths[pool[task]];
    builder.add(pool[task], Math.round(ms + shiftMs), ofPool[Math.floor(random.uniform() * ofPool.length)]);
  }
  return { ...scenario, workload: builder.build() };
}

/** Wait targets beside a flood: the share of late tasks in the worst pool, and in brackets makespan over its bound. */
export async function run(): Promise<void> {
  const reference = hasReferenceData() ? WAITS.map(referencePath) : [];
  const header = ["scenario", "poolwright", "in RabbitMQ's view", "on another draw", "keda-priority", "kills"];
  const rows: string[][] = [];
  const ratios: number[][] = [];
  for (const path of ["wait-target", ...reference]) {
    const scenario = loadScenario(path);
    const other = redrawn(scenario);
    const [bound, otherBound] = [await makespanBound(scenario), await makespanBound(other)];
    const runs = [
      await runScenario(scenario, poolwright),
      await runScenario({ ...scenario, view: "rabbitmq" }, poolwright),
      await runScenario(other, poolwright),
      await bestPeerRun(scenario),
    ];
    const overBound = runs.map(({ makespan }, column) => makespan / (column === 2 ? otherBound : bound).makespan);
    if (reference.includes(path)) ratios.push(overBound);
    const cells = runs.map((one, column) => `${percent(worstLate(one))} (${ratio(overBound[column])})`);
    rows.push([scenario.name, ...cells, String(runs.slice(0, 3).reduce((all, one) => all + one.tasksKilled, 0))]);
  }
  const means = ratios[0]?.map((_, column) => `(${ratio(geometricMean(ratios.map((row) => row[column])))})`);
  printTable([header, ...rows, ...(means ? [["reference, geometric mean", ...means]] : [])]);
}
