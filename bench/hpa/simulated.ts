import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { writeFiles } from "../../test/support/files.js";
import { CLI } from "./contestants.js";
import type { Figures } from "./journal.js";
import { type LoadPool, NODES, STARTUP_S } from "./loads.js";

/** The same tasks, nodes and start-up time in the simulator, with RabbitMQ's lagging figures. */
export function simulate(load: readonly LoadPool[], strategy: string, folder: string): Figures {
  const rows = load.flatMap(({ name, atS, tasksS }) => tasksS.map((seconds) => `${atS},${name},${seconds}\n`));
  const shapeOf = ({ cpu, memoryGb }: Pick<LoadPool, "cpu" | "memoryGb">) => ({ cpu, memory: `${memoryGb}GB` });
  const scenario = {
    nodes: [{ name: "node", count: NODES.count, ...shapeOf(NODES) }],
    pools: Object.fromEntries(load.map((pool) => [pool.name, { ...shapeOf(pool), startup: `${STARTUP_S}s` }])),
    load: [{ trace: "tasks.csv" }],
    view: "rabbitmq",
  };
  writeFiles(folder, {
    "tasks.csv": `arrival_s,pool,duration_s\n${rows.join("")}`,
    "scenario.yml": JSON.stringify(scenario),
  });
  const args = [CLI, "simulate", join(folder, "scenario.yml"), "--strategy", strategy, "--json"];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }))[0];
}
