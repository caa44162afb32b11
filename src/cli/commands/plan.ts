import { parseSetFlags } from "../../config/settings/sources.js";
import { planForm } from "../../config/snapshots/form.js";
import { readSnapshotFile } from "../../config/snapshots/reader.js";
import { plan } from "../../planner/planner.js";
import { unmatchedTeams } from "../../planner/policy/promises.js";
import { defineCommand } from "../command.js";
import { settingsFlags, settingsFrom } from "../settings-flags.js";
import { jsonFlag, print, printJson, tell } from "../text/output.js";
import { planText } from "../text/plan.js";

export const command = defineCommand({
  command: "plan <file>",
  describe: "Plan one iteration on a snapshot",
  builder: (yargs) =>
    yargs
      .positional("file", { type: "string", demandOption: true, describe: "JSON or YAML; - is standard input" })
      .nargs("file", 1)
      .options({ ...settingsFlags, ...jsonFlag })
      .example("$0 snapshot | $0 plan - --set scaling.goal=shortest-wait", "Try another goal on the live system"),
  handler(flags) {
    const read = readSnapshotFile(flags.file, { settings: settingsFrom(flags), set: parseSetFlags(flags.set ?? []) });
    const snapshot = { ...read, gate: "open" } as const;
    for (const warning of unmatchedTeams(snapshot.policy.teams, snapshot.pools)) tell(warning);
    const decided = plan(snapshot);
    if (flags.json) printJson(planForm(decided));
    else print(planText(snapshot, decided));
  },
});
