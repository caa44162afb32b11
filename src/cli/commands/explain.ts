import { unknownName } from "../../config/parsing/nearest.js";
import type { Action } from "../../journal/decisions.js";
import type { Entry } from "../../journal/log.js";
import { formatDuration } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import type { Overview } from "../../server/dashboard-data.js";
import { explain, type Fact } from "../../server/explanation.js";
import { describeAction } from "../../server/phrases.js";
import { staleForMs } from "../../server/trouble.js";
import { defineCommand } from "../command.js";
import { daemonFlags, withDaemon } from "../daemon-client.js";
import { jsonFlag, print, printJson, tell } from "../text/output.js";

const RECENT_ACTIONS = 5;
const LABEL_WIDTH = 14;

function factLines(facts: readonly Fact[]): string {
  const indent = `\n${" ".repeat(LABEL_WIDTH)}`;
  return facts.map(([label, text]) => label.padEnd(LABEL_WIDTH) + text.trimEnd().replaceAll("\n", indent)).join("\n");
}

function actionFact({ atMs, value: action }: Entry<Action>, nowMs: number): Fact {
  const plan = action.decision === undefined ? "" : ` (plan ${action.decision})`;
  return [`${formatDuration(Math.max(0, nowMs - atMs))} ago`, `${describeAction(action)}${plan}: ${action.reason}`];
}

export const command = defineCommand({
  command: "explain <pool>",
  describe: "Say why a pool has the size it has, and what would change that",
  builder: (yargs) =>
    yargs.positional("pool", { type: "string", demandOption: true }).options({ ...daemonFlags, ...jsonFlag }),
  async handler(flags) {
    const overview = await withDaemon(flags, async (daemon) => {
      const { role, iteratedAtMs, warnings } = await daemon.status();
      if (role === "standby") {
        throw new Error(
          ["this daemon is a standby; if another leads, ask that one with --url", ...warnings].join("\n"),
        );
      }
      if (iteratedAtMs === null) throw new Error(["no iteration has seen the cluster yet", ...warnings].join("\n"));
      return (await daemon.request("GET", "/api/dashboard/overview", { query: { pool: flags.pool } })).body as Overview;
    });
    const { status, nowMs, shapes } = overview;
    const pool = status.pools.find(({ name }) => name === flags.pool);
    const names = status.pools.map(({ name }) => name);
    if (!pool) throw new InputError(unknownName("pool", flags.pool, names));
    const actions = overview.actions.filter(({ value }) => value.pool === pool.name).slice(0, RECENT_ACTIONS);
    const staleMs = staleForMs(overview);
    if (staleMs) tell(`warning: no iteration has seen the cluster for ${formatDuration(staleMs)}`);
    if (flags.json) return printJson({ ...pool, actions: actions.map(({ atMs, value }) => ({ atMs, ...value })) });

    const shape = shapes.find((one) => one.pool === pool.name)?.shape;
    const { headline, causes, estimates } = explain(pool, { status, nowMs, shape });
    const parts = [causes, estimates, actions.map((action) => actionFact(action, nowMs))].map(factLines);
    print([`${pool.name}: ${headline}`, ...parts].filter(Boolean).join("\n\n"));
  },
});
