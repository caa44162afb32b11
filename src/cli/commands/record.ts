import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { writeWhole } from "../../../simulator/output/output-path.js";
import { record } from "../../../simulator/record/recording.js";
import { scenarioForm, scenarioYaml } from "../../../simulator/record/scenario-form.js";
import { MAX_TASKS, TOO_MANY_TASKS } from "../../../simulator/scenario/limits.js";
import { notWritable } from "../../config/parsing/text-file.js";
import { parseName, positive } from "../../config/parsing/values.js";
import { counted, formatDuration } from "../../model/format.js";
import { parseDuration } from "../../model/units.js";
import { defineCommand } from "../command.js";
import { daemonFlags } from "../daemon-client.js";
import { flagValue } from "../flag-values.js";
import { withJournal } from "../journal-source.js";
import { jsonFlag, print, tell } from "../text/output.js";

async function save(file: string, text: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true }).catch((error) => {
    throw notWritable(file, error);
  });
  await writeWhole(file, text);
}

export const command = defineCommand({
  command: "record",
  describe: "Write the recent load as a scenario, for simulate and tune",
  builder: (yargs) =>
    yargs
      .options({
        since: {
          type: "string",
          default: "24h",
          requiresArg: true,
          describe: "How far back to go",
          coerce: flagValue("--since", positive(parseDuration)),
        },
        output: {
          alias: "o",
          type: "string",
          requiresArg: true,
          describe: "The scenario file to write",
          defaultDescription: "standard output",
          coerce: flagValue("--output", parseName),
        },
        ...daemonFlags,
        ...jsonFlag,
      })
      .example("$0 record --since 24h -o day.yml && $0 simulate day.yml --what-if nodes=+2", ""),
  async handler(flags) {
    const sinceMs = Math.max(0, Math.round(Date.now() - flags.since));
    const recording = await withJournal(flags, (read) => record(read, sinceMs));
    const text = flags.json ? `${JSON.stringify(scenarioForm(recording))}\n` : scenarioYaml(recording);
    if (flags.output === undefined) print(text.trimEnd());
    else await save(flags.output, text);

    const { fromMs, untilMs, load, pools, notes } = recording;
    const tasks = load.reduce((sum, row) => sum + row.tasks, 0);
    tell(
      `Recorded ${counted(tasks, "task")} of ${counted(pools.length, "pool")} over ${formatDuration(untilMs - fromMs)}.`,
    );
    if (tasks > MAX_TASKS) tell(`The scenario ${TOO_MANY_TASKS}, so simulate will refuse it. Try a shorter --since.`);
    for (const note of notes) tell(note);
  },
});
