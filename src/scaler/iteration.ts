import type { Seen } from "./api.js";
import type { Context } from "./context.js";
import { apply } from "./steps/apply.js";
import { chooseJobsToYieldTo, poolPriorities, reportBlockedJobs } from "./steps/blocked-jobs.js";
import { collect } from "./steps/collect.js";
import { dropWaitingWorkers } from "./steps/drop-waiting.js";
import { tellWhatWouldBeDone } from "./steps/dry-run.js";
import { excludeFailingPools } from "./steps/exclude.js";
import { decideGate, isWorthPlanning } from "./steps/gate.js";
import { observe } from "./steps/observe.js";
import { stopOrphans } from "./steps/orphans.js";
import { warnOfStalledPauses } from "./steps/paused-pools.js";
import { makePlan } from "./steps/plan.js";
import { review } from "./steps/review.js";
import { rollWorkers } from "./steps/rolling.js";
import { reportUnmetDemand } from "./steps/unmet-demand.js";
import { warnOfUnmatchedTeams } from "./teams.js";

/** The seven steps. Gives what it saw, or nothing if the cluster could not be seen. */
export async function runIteration(context: Context): Promise<Seen | undefined> {
  const { state, parts } = context;

  // 1. Collect.
  const collected = await collect(context);
  if (!collected) {
    state.resetOrphanEvidence();
    return undefined;
  }
  const ended = observe(context, collected);
  chooseJobsToYieldTo(context, collected.cluster);
  warnOfUnmatchedTeams(context, collected.specs);
  warnOfStalledPauses(context);

  // 2. Exclude.
  excludeFailingPools(context, ended);

  // 3. Gate.
  const found = review(context);
  const gate = decideGate(context, found);

  // 4. Stop orphans, and 5. drop waiting workers. Like a roll, these mark workers for the plan to stop.
  const marked =
    stopOrphans(context, collected.entries !== undefined) +
    dropWaitingWorkers(context, found.unplaced) +
    rollWorkers(context, found.outdated, gate);

  // 6. Plan.
  const mayAct = marked > 0 || isWorthPlanning(context, found, gate);
  state.plan = mayAct ? makePlan(context, gate) : undefined;
  reportBlockedJobs(context, collected.cluster, state.plan);

  // 7. Apply.
  if (parts.dryRun) tellWhatWouldBeDone(context);
  else await apply(context, found, ended, collected.cluster.startLimit);
  if (!parts.dryRun) await reportUnmetDemand(context, found);
  const { specs, readings, cluster } = collected;
  const { blocked } = cluster;
  return { specs, readings, blocked, priorities: blocked?.length ? poolPriorities(context, cluster) : undefined };
}
