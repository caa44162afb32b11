import { basename } from "node:path";
import { makespanBound } from "../simulator/bound/bound.js";
import { drf } from "../simulator/peers/drf.js";
import { runScenario } from "../simulator/run.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import type { Scenario } from "../simulator/scenario/scenario.js";
import { poolwright } from "../simulator/strategies/poolwright.js";
import { BATCHES, FLEETS, TRACES } from "./reference.js";
import { geometricMean, median, percent, ratio, seconds, type Target, whole } from "./targets.js";

/** Where the scenarios and the peers' mean waits come from: the reference as it is, or another draw of it. */
export interface Source {
  scenario(name: string): Scenario;
  peerWaits(name: string, scenario: Scenario): Promise<Record<string, number>>;
  /** Is given each scenario's own figures. */
  show(rows: string[][]): void;
}

const inRabbitView = (scenario: Scenario): Scenario => ({ ...scenario, view: "rabbitmq" });

const withShortestWait = (scenario: Scenario): Scenario => ({
  ...scenario,
  settings: { ...scenario.settings, goal: "shortest-wait" },
});

interface Batches {
  readonly title: string;
  readonly names: readonly string[];
  /** The most that makespan over its bound may be, as a geometric mean and at worst. */
  readonly mean: number;
  readonly worst: number;
}

const SMALL: Batches = { title: "batches", names: Object.keys(BATCHES), mean: 1.03, worst: 1.07 };
const LARGE: Batches = { title: "fleets", names: FLEETS, mean: 1.06, worst: 1.12 };

async function batchTargets(source: Source, { title, names, mean, worst }: Batches): Promise<Target[]> {
  const runs = [];
  for (const name of names) {
    const scenario = source.scenario(name);
    const { makespan: bound } = await makespanBound(scenario);
    const figures = await runScenario(scenario, poolwright);
    const lagged = await runScenario(inRabbitView(scenario), poolwright);
    const shortest = await runScenario(withShortestWait(scenario), poolwright);
    runs.push({
      ...figures,
      overDrf: shortest.meanWait / (await runScenario(scenario, drf)).meanWait,
      name,
      bound,
      overBound: figures.makespan / bound,
      lag: lagged.makespan / figures.makespan,
    });
  }
  source.show([
    [title, "bound", "makespan / bound", "longest stall", "lost work", "RabbitMQ's view", "shortest-wait / drf"],
    ...runs.map((run) => [
      basename(run.name),
      seconds(run.bound),
      ratio(run.overBound),
      seconds(run.longestStall),
      percent(run.lostWork),
      ratio(run.lag),
      ratio(run.overDrf),
    ]),
  ]);
  const all = (key: "overBound" | "longestStall" | "lostWork" | "lag" | "overDrf"): number[] =>
    runs.map((run) => run[key]);
  return [
    {
      figure: `${title}: makespan / bound, geometric mean`,
      value: geometricMean(all("overBound")),
      atMost: mean,
      format: ratio,
    },
    { figure: `${title}: makespan / bound, worst`, value: Math.max(...all("overBound")), atMost: worst, format: ratio },
    { figure: `${title}: longest stall`, value: Math.max(...all("longestStall")), atMost: 180, format: seconds },
    { figure: `${title}: lost work, worst`, value: Math.max(...all("lostWork")), atMost: 0.005, format: percent },
    {
      figure: `${title}: makespan in RabbitMQ's view / embedded`,
      value: geometricMean(all("lag")),
      atMost: 1.01,
      format: ratio,
    },
    {
      figure: `${title}: mean wait with shortest-wait / drf's, worst`,
      value: Math.max(...all("overDrf")),
      atMost: 1,
      format: ratio,
    },
  ];
}

async function twinTargets(source: Source): Promise<Target[]> {
  const embedded = source.scenario("scenarios/twin-streams");
  const targets: Target[] = [];
  for (const scenario of [embedded, inRabbitView(embedded)]) {
    const { starts, meanWait } = await runScenario(scenario, poolwright);
    targets.push(
      { figure: `twin-streams, ${scenario.view} view: workers started`, value: starts, atMost: 30, format: whole },
      { figure: `twin-streams, ${scenario.view} view: mean wait`, value: meanWait, atMost: 20, format: seconds },
    );
  }
  return targets;
}

async function traceTargets(source: Source): Promise<Target[]> {
  const runs = [];
  for (const name of Object.keys(TRACES)) {
    const scenario = source.scenario(name);
    const peers = await source.peerWaits(name, scenario);
    const together = await runScenario(scenario, poolwright);
    const shortest = await runScenario(withShortestWait(scenario), poolwright);
    const overTuned = together.meanWait / peers["keda-tuned"];
    runs.push({ name, together, shortest, overTuned, overBest: shortest.meanWait / Math.min(...Object.values(peers)) });
  }
  source.show([
    ["trace", "mean wait", "/ keda-tuned", "lost work", "with shortest-wait", "/ best peer", "lost work"],
    ...runs.map(({ name, together, shortest, overTuned, overBest }) => [
      basename(name),
      ...[seconds(together.meanWait), ratio(overTuned), percent(together.lostWork)],
      ...[seconds(shortest.meanWait), ratio(overBest), percent(shortest.lostWork)],
    ]),
  ]);
  const lostWork = Math.max(...runs.flatMap(({ together, shortest }) => [together.lostWork, shortest.lostWork]));
  return [
    {
      figure: "traces: mean wait / keda-tuned",
      value: geometricMean(runs.map((run) => run.overTuned)),
      atMost: 0.8,
      format: ratio,
    },
    {
      figure: "traces, shortest-wait: mean wait / best peer",
      value: geometricMean(runs.map((run) => run.overBest)),
      atMost: 0.8,
      format: ratio,
    },
    { figure: "traces, both goals: lost work, worst", value: lostWork, atMost: 0.01, format: percent },
  ];
}

/** Medians over the second half of the time in which both pools have a backlog. */
export async function databaseTargets(seed: number): Promise<Target[]> {
  const scenario = loadScenario("shared-database", { seed });
  const counts: number[][] = [];
  await runScenario(scenario, poolwright, {
    onStep(world) {
      const pools = [...world.pools.values()];
      if (pools.every(({ backlog }) => backlog.size > 0)) counts.push(pools.map(({ workers }) => workers.size));
    },
  });
  const settled = counts.slice(counts.length / 2);
  return [
    {
      figure: "database for 20, room for 40: the capped pool's workers",
      value: median(settled.map(([capped]) => capped)),
      atMost: 26,
      format: whole,
    },
    {
      figure: "database for 20, room for 40: places left empty",
      value: median(settled.map(([capped, other]) => 40 - capped - other)),
      atMost: 0,
      format: whole,
    },
  ];
}

export async function referenceTargets(source: Source): Promise<Target[]> {
  return [
    ...(await batchTargets(source, SMALL)),
    ...(await batchTargets(source, LARGE)),
    ...(await twinTargets(source)),
    ...(await traceTargets(source)),
  ];
}
