import { formatSeconds } from "../../../simulator/output/comparison.js";
import { describeRequirement, formatFigure, isMet } from "../../../simulator/size/requirements.js";
import type { Answer } from "../../../simulator/size/size.js";
import type { Question, Trial } from "../../../simulator/size/trials.js";
import { alignColumns, counted, formatResources } from "../../model/format.js";

function tableText({ requirements }: Question, { table, nodes }: Answer): string {
  const row = ({ nodes: count, values, met, failure }: Trial): string[] => [
    `${count}`,
    ...requirements.map((one, index) => (failure ? "-" : formatFigure(one, values[index] as number))),
    failure ? "never finishes" : count === nodes ? "met: the answer" : met ? "met" : "missed",
  ];
  const header = ["NODES", ...requirements.map(({ name }) => name), ""];
  return alignColumns([header, ...table.map(row)], (column) => column < header.length - 1);
}

function seedsText({ seed }: Question, { nodes, nodesOnOwnSeed = 0, checks }: Answer): string {
  if (checks.length === 0) return "Nothing in this scenario is random, so other seeds give the same.";
  const holds = `The table is of seed ${seed}. The answer also holds on seeds ${checks.map((one) => one.seed).join(", ")}`;
  return nodes === nodesOnOwnSeed
    ? `${holds}.`
    : `${holds}; fewer nodes do not on all, though ${nodesOnOwnSeed} do on seed ${seed}.`;
}

/** Why no number of nodes would do, and what would. */
export function noAnswerText(question: Question, { table: [last], remedies, lateTask }: Answer): string {
  const { group, requirements, maxNodes } = question;
  const { nodes, values, failure, hadNodeToSpare, seed } = last as Trial;
  const missed = requirements.flatMap((one, index) => {
    const value = values[index] ?? 0;
    return isMet(one, value) ? [] : `${one.name} is ${formatFigure(one, value)}`;
  });
  const outcome = `With ${counted(nodes, "node")}, on seed ${seed}, ${failure ?? missed.join(" and ")}`;
  const all = requirements.map(describeRequirement).join(", ");
  const noNumber = `No number of nodes in group ${group.name} meets ${all}.`;
  if (lateTask) {
    const { pool, arrival, duration } = lateTask;
    const task = `a task of ${pool} arrives at ${formatSeconds(arrival)} and takes ${formatSeconds(duration)}`;
    return `${noNumber}\nOn seed ${seed}, ${task}. Only a later limit, or shorter or earlier tasks, would do.`;
  }
  const lines =
    hadNodeToSpare && nodes < maxNodes
      ? [noNumber, `${outcome}${failure ? "" : ", and some stay empty throughout"}.`]
      : [`Up to ${maxNodes} nodes in group ${group.name} do not meet ${all}; --max-nodes tries more.`, `${outcome}.`];
  if (remedies.length > 0) lines.push("Each of these would do:");
  else if (!failure) {
    lines.push(
      "A higher max, a maxWait, spare workers or a faster start-up would not do alone.",
      "A run begins with no workers, so tasks that come at once always wait for a start-up.",
      "Look also at when the tasks arrive and how long they are, at shared databases, and at pools on another group's nodes.",
    );
  }
  return [...lines, ...remedies.map(({ whatIf, nodes }) => `  ${whatIf}, with ${counted(nodes, "node")}`)].join("\n");
}

export function answerText(question: Question, answer: Answer): string {
  const { group, requirements } = question;
  const nodes = `${counted(answer.nodes ?? 0, "node")} of ${formatResources(group.model.capacity)}`;
  const all = requirements.map(describeRequirement).join(", ");
  const headline = `Group ${group.name} needs ${nodes} for ${all}. It has ${group.members.length}.`;
  return [headline, tableText(question, answer), seedsText(question, answer)].join("\n\n");
}

/** What `--json` prints. */
export function answerForm({ group, requirements, seed }: Question, answer: Answer): object {
  const byGroup = (count: number | undefined) => (count === undefined ? null : { [group.name]: count });
  const trialForm = ({ values, hadNodeToSpare: _, ...trial }: Trial) => ({
    ...trial,
    figures: Object.fromEntries(values.map((value, index) => [requirements[index]?.name, value])),
  });
  return {
    nodes: byGroup(answer.nodes),
    requirements: requirements.map(describeRequirement),
    seed,
    nodesOnOwnSeed: byGroup(answer.nodesOnOwnSeed),
    table: answer.table.map(trialForm),
    checks: answer.checks.map(trialForm),
    remedies: answer.remedies.map(({ whatIf, nodes }) => ({ whatIf, nodes: byGroup(nodes) })),
    lateTask: answer.lateTask,
  };
}
