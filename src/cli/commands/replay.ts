import { isDeepStrictEqual } from "node:util";
import { wholeNumber } from "../../config/parsing/values.js";
import { planForm, snapshotForm } from "../../config/snapshots/form.js";
import { fromExactJson, toExactJson } from "../../journal/log.js";
import type { JournalReader } from "../../journal/query.js";
import { InputError } from "../../model/problems.js";
import { plan } from "../../planner/planner.js";
import { describeAction } from "../../server/phrases.js";
import { defineCommand } from "../command.js";
import { daemonFlags } from "../daemon-client.js";
import { flagValue } from "../flag-values.js";
import { withJournal } from "../journal-source.js";
import { jsonFlag, print, printJson, table } from "../text/output.js";
import { planText } from "../text/plan.js";

const LISTED_ACTIONS = 100;

async function list(read: JournalReader, json: boolean | undefined): Promise<void> {
  const actions = (await read({ log: "actions", latest: LISTED_ACTIONS })).reverse();
  if (json) return printJson(actions.map(({ atMs, value }) => ({ atMs, ...value })));
  const rows = actions.map(({ atMs, value }) => {
    return [value.decision ?? "", new Date(atMs).toISOString(), value.pool, describeAction(value), value.reason];
  });
  print(table(["PLAN", "TIME", "POOL", "ACTION", "WHY"], rows));
}

async function find(read: JournalReader, id: number | undefined) {
  const [latest] = await read({ log: "decisions", latest: 1 });
  if (!latest) throw new InputError("the decision log has no plan yet");
  const [found] = id === undefined ? [latest] : await read({ log: "decisions", id });
  if (found) return found;
  const [oldest = latest] = await read({ log: "decisions", fromMs: 0 });
  throw new InputError(`the decision log has plans ${oldest.id} to ${latest.id}, and not ${id}`);
}

export const command = defineCommand({
  command: "replay [plan]",
  describe: "Plan again on what a recent iteration saw, and check that the plan is the same",
  builder: (yargs) =>
    yargs
      .positional("plan", {
        type: "string",
        describe: "Its number, from --list, explain or the dashboard. The default is the latest",
        coerce: flagValue("the plan's number", wholeNumber(1)),
      })
      .options({
        list: { type: "boolean", describe: "List recent actions with their plans", conflicts: "snapshot" },
        snapshot: { type: "boolean", describe: "Print the plan's snapshot instead, as poolwright plan reads it" },
        ...daemonFlags,
        ...jsonFlag,
      })
      .example("$0 replay 812 --snapshot | $0 plan - --set scaling.goal=shortest-wait", "Try another goal on it"),
  async handler(flags) {
    if (flags.list) return withJournal(flags, (read) => list(read, flags.json));
    const { id, atMs, value: logged } = await withJournal(flags, (read) => find(read, flags.plan));
    if (flags.snapshot) return printJson(snapshotForm(logged.snapshot));

    const replayed = plan(logged.snapshot);
    const same = isDeepStrictEqual(fromExactJson(toExactJson(replayed)), logged.plan);
    if (flags.json) {
      printJson({ id, atMs, same, ...planForm(replayed), logged: same ? undefined : planForm(logged.plan) });
    } else {
      print(`Plan ${id}, made at ${new Date(atMs).toISOString()}\n\n${planText(logged.snapshot, logged.plan)}\n`);
      print(same ? "Replayed: the same plan." : `Replayed:\n\n${planText(logged.snapshot, replayed)}`);
    }
    if (!same) throw new Error(`plan ${id} replays differently, as after an upgrade that changed the planner`);
  },
});
