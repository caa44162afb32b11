import { Progress } from "../../../simulator/output/progress.js";
import { DEFAULT_SEED, drawScenario } from "../../../simulator/scenario/draw.js";
import type { ScenarioFile } from "../../../simulator/scenario/reader.js";
import { groupNames, type NodeGroup, nodeGroup, resized } from "../../../simulator/scenario/resize.js";
import { withChanges } from "../../../simulator/scenario/what-if.js";
import { parseRequirement, waitTargets } from "../../../simulator/size/requirements.js";
import { size } from "../../../simulator/size/size.js";
import type { Question } from "../../../simulator/size/trials.js";
import { parseName, wholeNumber } from "../../config/parsing/values.js";
import { MAX_NODES } from "../../config/pools/pool-fields.js";
import { InputError } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { flagValue } from "../flag-values.js";
import { repeatable, scenarioArgument, scenarioFlags, scenarioFrom } from "../scenario-flags.js";
import { jsonFlag, print, printJson, tell } from "../text/output.js";
import { answerForm, answerText, noAnswerText } from "../text/size.js";

const USUAL_TRIALS = 14;
const DEFAULT_MAX_NODES = 1000;

function notesOn(file: ScenarioFile, group: NodeGroup): string[] {
  const others = groupNames(file).filter((name) => name !== group.name);
  const notes = [...file.notes];
  if (others.length > 0) notes.push(`Sizing group ${group.name}. These stay as they are: ${others.join(", ")}.`);
  if (file.events.some(({ type }) => type.endsWith("node") || type.endsWith("nodes"))) {
    notes.push("The size is that at the start: the scenario's events still add and remove nodes.");
  }
  return notes;
}

/** A scenario that no size could run is bad input, not a search without an answer. */
function refuseHopeless(file: ScenarioFile, group: NodeGroup, seed: number): void {
  const larger = resized(file, group, group.members.length + 1);
  if (!drawScenario(larger, { seed }).nodes.some(({ id }) => id === larger.nodes.at(-1)?.id)) {
    throw new InputError(`cluster.nodes leaves out new nodes of group ${group.name}; choose another with --group`);
  }
}

export const command = defineCommand({
  command: "size <scenario>",
  describe: "Find the fewest nodes that meet some requirements on a scenario",
  builder: (yargs) =>
    yargs
      .positional("scenario", scenarioArgument)
      .options({
        require: {
          ...repeatable,
          describe: "A limit such as 'makespan<=1h' or 'POOL.p99Wait<=10s'",
          defaultDescription: "each pool's maxWait, for 99% of its tasks",
        },
        group: {
          type: "string",
          describe: "The node group to size",
          defaultDescription: "the first",
          coerce: flagValue("--group", parseName),
        },
        "what-if": { ...repeatable, describe: "Size with these changes, such as pools.POOL.spare=2" },
        "max-nodes": {
          type: "string",
          describe: "The most nodes to try",
          defaultDescription: `${DEFAULT_MAX_NODES}, or four times the group`,
          coerce: flagValue("--max-nodes", wholeNumber(1, MAX_NODES)),
        },
        ...scenarioFlags,
        ...jsonFlag,
      })
      .example("$0 size day.yml --require 'makespan<=26h' --require 'notify.p99Wait<=10s'", ""),
  async handler(flags) {
    const file = (flags["what-if"] ?? []).reduce(withChanges, scenarioFrom(flags.scenario, flags));
    const group = nodeGroup(file, flags.group);
    const requirements = flags.require?.map((text) => parseRequirement(text, file.pools)) ?? waitTargets(file.pools);
    if (requirements.length === 0) {
      throw new InputError(
        "No pool has a maxWait, so say what the nodes must achieve, as in --require 'makespan<=1h'.",
      );
    }
    const seed = flags.seed ?? DEFAULT_SEED;
    refuseHopeless(file, group, seed);
    for (const note of notesOn(file, group)) tell(note);

    const progress = new Progress(USUAL_TRIALS);
    let done = 0;
    const question: Question = {
      ...{ file, group, requirements, seed },
      maxNodes: flags["max-nodes"] ?? Math.min(MAX_NODES, Math.max(DEFAULT_MAX_NODES, 4 * group.members.length)),
      onTrial: (nodes) => progress.update(Math.min(done++, USUAL_TRIALS - 1), `trying ${nodes} nodes`),
    };
    const answer = await size(question).finally(() => progress.stop());
    if (flags.json) printJson(answerForm(question, answer));
    if (answer.nodes === undefined) throw new Error(noAnswerText(question, answer));
    if (!flags.json) print(answerText(question, answer));
  },
});
