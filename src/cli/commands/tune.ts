import { availableParallelism } from "node:os";
import { Progress } from "../../../simulator/output/progress.js";
import { DEFAULT_SEED, loadScenario } from "../../../simulator/scenario/draw.js";
import { TrialThreads } from "../../../simulator/tune/threads.js";
import type { RunTrial, Score } from "../../../simulator/tune/trial.js";
import { EXPECTED_TRIALS, OBJECTIVES, type Tuning, tune } from "../../../simulator/tune/tune.js";
import { oneOf, wholeNumber } from "../../config/parsing/values.js";
import { parseSetFlags } from "../../config/settings/sources.js";
import { defineCommand } from "../command.js";
import { flagValue } from "../flag-values.js";
import { scenarioArgument } from "../scenario-flags.js";
import { settingsFlags } from "../settings-flags.js";
import { jsonFlag, print, printJson, table, tell } from "../text/output.js";

/** Valid as a `.properties` file: all but the changes is comment. */
function tuningText({ objective, changes, gain, seeds, before, after, atDefaults, runs }: Tuning): string {
  const figure = objective.replace("-", " ");
  if (gain === 0) {
    const settings = atDefaults ? "The defaults are as good" : "The scenario's settings are as good";
    return `# ${settings} as any tried: in ${runs} runs, no change brought a gain in ${figure} that holds on other seeds.`;
  }
  const row = (label: string, { makespan, meanWait, starts, lostWork }: Score) => [
    label,
    `${makespan.toFixed(0)} s`,
    `${meanWait.toFixed(1)} s`,
    starts,
    `${(lostWork * 100).toFixed(2)}%`,
  ];
  const figures = table(
    ["", "MAKESPAN", "MEAN WAIT", "STARTS", "LOST WORK"],
    [row("before", before), row("after", after)],
  );
  const claim = `The ${figure} falls by ${(gain * 100).toFixed(1)}% on ${seeds.length} seeds that the search did not see.`;
  const comments = [claim, "On the scenario as it is:", ...figures.split("\n")].map((line) => `# ${line}`);
  return [...comments, ...Object.entries(changes).map(([key, value]) => `${key}=${value}`)].join("\n");
}

export const command = defineCommand({
  command: "tune <scenario>",
  describe: "Search for better settings for a scenario",
  builder: (yargs) =>
    yargs.positional("scenario", scenarioArgument).options({
      for: {
        type: "string",
        requiresArg: true,
        describe: `What to lower: ${OBJECTIVES.join(" or ")}`,
        defaultDescription: "makespan for batches, mean-wait for streams",
        coerce: flagValue("--for", oneOf(OBJECTIVES)),
      },
      set: { ...settingsFlags.set, describe: "A setting to start from, as key=value" },
      seed: {
        type: "string",
        requiresArg: true,
        describe: "The first seed",
        defaultDescription: `${DEFAULT_SEED}`,
        coerce: flagValue("--seed", wholeNumber(0)),
      },
      threads: {
        type: "string",
        requiresArg: true,
        describe: "Runs at once",
        defaultDescription: "one a core",
        coerce: flagValue("--threads", wholeNumber(1, 1024)),
      },
      ...jsonFlag,
    }),
  async handler(flags) {
    const given = parseSetFlags(flags.set ?? []);
    const scenario = loadScenario(flags.scenario, { seed: flags.seed, settings: given });
    for (const note of scenario.notes) tell(note);
    const threads = new TrialThreads(flags.scenario, flags.threads ?? availableParallelism());
    const progress = new Progress(EXPECTED_TRIALS);
    let done = 0;
    const runTrial: RunTrial = async (trial) => {
      const score = await threads.run({ ...trial, settings: { ...given, ...trial.settings } });
      progress.update(Math.min(++done, EXPECTED_TRIALS - 1), `${done} runs`);
      return score;
    };
    const tuning = await tune(scenario, runTrial, flags.for).finally(() => {
      progress.stop();
      return threads.close();
    });
    if (flags.json) printJson(tuning);
    else print(tuningText(tuning));
  },
});
