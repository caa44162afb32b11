import { CLUSTERS } from "../../clusters/registry.js";
import { TOLERANCE } from "../../model/resources.js";
import type { Team } from "../../model/snapshot.js";
import { sourceProblem } from "../../queues/declarations.js";
import { isLoopback } from "../parsing/loopback.js";
import { QUEUE_BACKENDS, settingOf, sourceFromSettings } from "../pools/queue-source.js";
import { type Choice, type Conflict, checkChoice } from "./backend-choice.js";
import { exactPercent, teamsIn } from "./teams.js";
import type { Evaluated } from "./values.js";

export const isPostgresUrl = (store: string | undefined): boolean => /^postgres(ql)?:\/\//i.test(store ?? "");

const CHOICES: readonly Choice[] = [
  { typeKey: "cluster.type", registry: CLUSTERS },
  { typeKey: "queues.type", registry: QUEUE_BACKENDS },
];

/** Settings that are each valid, but cannot hold together, and warnings of those that have no effect. */
export function conflictsIn(evaluated: Evaluated): { conflicts: Conflict[]; warnings: string[] } {
  const { values, given, wrong } = evaluated;
  const choices = CHOICES.map((choice) => checkChoice(choice, evaluated));
  const conflicts = [...choices.flatMap((choice) => choice.conflicts), ...teamConflicts(teamsIn(values))];
  const refuse = (key: string, cause: string, other?: string): void => void conflicts.push({ key, cause, other });
  const needs = (key: string, other: string): void => {
    if (given.has(key) && !given.has(other)) refuse(key, `needs ${other}`, other);
  };

  const source = sourceFromSettings(values, ".");
  // A key that is absent may still come from each pool, and a required one has been asked for above.
  const problem = sourceProblem(source);
  if (problem && given.has(settingOf(problem.key))) refuse(settingOf(problem.key), problem.message);

  if (!isLoopback(values["server.host"]) && !given.has("server.token")) {
    refuse("server.host", "is not a loopback address, so it needs server.token", "server.token");
  }
  needs("server.tls-cert-file", "server.tls-key-file");
  needs("server.tls-key-file", "server.tls-cert-file");

  if (given.has("tasks.deadline") && values["tasks.deadline"] > values["tasks.max-duration"]) {
    refuse("tasks.deadline", "must not be longer than tasks.max-duration", "tasks.max-duration");
  }
  const election = values["leader.election"];
  if (election in CLUSTERS && election !== values["cluster.type"]) {
    refuse("leader.election", `is ${election}, so it needs cluster.type=${election}`, "cluster.type");
  }
  if (election === "postgres" && !isPostgresUrl(values["tasks.store"])) {
    refuse("leader.election", "is postgres, so it needs a postgres:// URL in tasks.store", "tasks.store");
  }
  return {
    // A wrong value has its own message, and the default in its place is nothing that the user chose.
    conflicts: conflicts.filter(({ other }) => other === undefined || !wrong.has(other)),
    warnings: choices.flatMap((choice) => choice.warnings),
  };
}

function teamConflicts(teams: readonly Team[]): Conflict[] {
  const conflicts = teams
    .filter(({ share, max }) => share > max)
    .map(({ name }): Conflict => ({ key: `teams.${name}.share`, cause: `is above teams.${name}.max` }));
  const sharing = teams.filter(({ share }) => share > 0);
  const total = sharing.reduce((sum, { share }) => sum + share, 0);
  if (total <= 1 + TOLERANCE) return conflicts;
  const each = sharing.map(({ name, share }) => `${name} ${exactPercent(share)}`).join(", ");
  const cause = `brings the teams' shares to ${exactPercent(total)}, which is more than the cluster: ${each}`;
  return [...conflicts, { key: `teams.${sharing.at(-1)?.name}.share`, cause }];
}
