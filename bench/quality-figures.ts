import { basename } from "node:path";
import { makespanBound } from "../simulator/bound/bound.js";
import { drf } from "../simulator/peers/drf.js";
import { runScenario } from "../simulator/run.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import type { Scenario } from "../simulator/scenario/scenario.js";
import { STRATEGIES } from "../simulator/strategies/catalog.js";
import { poolwright } from "../simulator/strategies/poolwright.js";
import { type Figure, geometricMean, median, percent, ratio, seconds, whole } from "./figures.js";
import { BATCHES, FLEETS, TRACES, TWIN_STREAMS } from "./reference.js";

/** Where the scenarios come from: the reference as it is, or another draw of it. */
export interface Source {
  scenario(name: string): Scenario;
  /** Is given each scenario's own figures. */
  show(rows: string[][]): void;
}

const inRabbitView = (scenario: Scenario): Scenario => ({ ...scenario, view: "rabbitmq" });

export const withShortestWait = (scenario: Scenario): Scenario => ({
  ...scenario,
  settings: { ...scenario.settings, goal: "shortest-wait" },
});

async function batchFigures(source: Source, title: string, names: readonly string[]): Promise<Figure[]> {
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
      name: `${title}: makespan / bound, geometric mean`,
      value: geometricMean(all("overBound")),
      format: ratio,
    },
    { name: `${title}: makespan / bound, worst`, value: Math.max(...all("overBound")), format: ratio },
    { name: `${title}: longest stall`, value: Math.max(...all("longestStall")), format: seconds },
    { name: `${title}: lost work, worst`, value: Math.max(...all("lostWork")), format: percent },
    {
      name: `${title}: makespan in RabbitMQ's view / embedded`,
      value: geometricMean(all("lag")),
      format: ratio,
    },
    {
      name: `${title}: mean wait with shortest-wait / drf's, worst`,
      value: Math.max(...all("overDrf")),
      format: ratio,
    },
  ];
}

async function twinFigures(source: Source): Promise<Figure[]> {
  const embedded = source.scenario(TWIN_STREAMS);
  const measured: Figure[] = [];
  for (const scenario of [embedded, inRabbitView(embedded)]) {
    const { starts, meanWait } = await runScenario(scenario, poolwright);
    measured.push(
      { name: `twin-streams, ${scenario.view} view: workers started`, value: starts, format: whole },
      { name: `twin-streams, ${scenario.view} view: mean wait`, value: meanWait, format: seconds },
    );
  }
  return measured;
}

async function peerWaits(scenario: Scenario): Promise<Record<string, number>> {
  const waits: Record<string, number> = {};
  for (const peer of STRATEGIES.filter((strategy) => strategy !== poolwright))
    waits[peer.name] = (await runScenario(scenario, peer)).meanWait;
  return waits;
}

async function traceFigures(source: Source): Promise<Figure[]> {
  const runs = [];
  for (const name of TRACES) {
    const scenario = source.scenario(name);
    const peers = await peerWaits(scenario);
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
      name: "traces: mean wait / keda-tuned",
      value: geometricMean(runs.map((run) => run.overTuned)),
      format: ratio,
    },
    {
      name: "traces, shortest-wait: mean wait / best peer",
      value: geometricMean(runs.map((run) => run.overBest)),
      format: ratio,
    },
    { name: "traces, both goals: lost work, worst", value: lostWork, format: percent },
  ];
}

/** Medians over the second half of the time in which both pools have a backlog. */
export async function databaseFigures(seed: number): Promise<Figure[]> {
  const scenario = loadScenario("shared-database", { seed });
  const counts: number[][] = [];
  await runScenario(scenario, poolwright, {
    onStep(world) {
      const pools = [...world.pools.values()];
      if (pools.every(({ queue }) => queue.backlog.size > 0)) counts.push(pools.map(({ workers }) => workers.size));
    },
  });
  const settled = counts.slice(counts.length / 2);
  return [
    {
      name: "database for 20, room for 40: the capped pool's workers",
      value: median(settled.map(([capped]) => capped)),
      format: whole,
    },
    {
      name: "database for 20, room for 40: places left empty",
      value: median(settled.map(([capped, other]) => 40 - capped - other)),
      format: whole,
    },
  ];
}

export async function referenceFigures(source: Source): Promise<Figure[]> {
  return [
    ...(await batchFigures(source, "batches", BATCHES)),
    ...(await batchFigures(source, "fleets", FLEETS)),
    ...(await twinFigures(source)),
    ...(await traceFigures(source)),
  ];
}
