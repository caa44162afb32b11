import { messageOf } from "../../model/problems.js";
import type { Context } from "../context.js";
import type { Ended } from "../state/worker-tracker.js";
import { keepForceKillsPossible } from "./final-pills.js";
import { intendPlan, limitPills } from "./intend.js";
import { claimReservedRoom } from "./reservations.js";
import type { Review } from "./review.js";
import { releaseTasks, send } from "./send.js";

/** Step 7: decide, store, and only then send. A daemon that dies in between leaves the next one all that it needs. */
export async function apply(
  context: Context,
  found: Review,
  ended: readonly Ended[],
  startLimit: number | undefined,
): Promise<void> {
  const { state, stateStore, settings, nowMs } = context;
  const { plan } = state;
  if (plan) intendPlan(context, plan);
  if (plan?.stop.length) keepForceKillsPossible(context);
  if (found.unfinished > 0) limitPills(context);
  if (found.reserved > 0 || plan?.start.length) claimReservedRoom(context, startLimit);

  // A worker that is merely not listed may still be running its tasks.
  for (const { worker, ending, isCertain } of ended) if (isCertain) await releaseTasks(context, worker, ending);

  const mayHaveWrites = state.dirty || found.unfinished > 0 || state.workers.toRemove.size > 0;
  const estimatesAreDue = nowMs - state.savedAtMs >= settings.scaleAfterMs;
  if (!mayHaveWrites && !estimatesAreDue) return;
  const save = (): Promise<boolean> =>
    stateStore.save(state, context).then(
      () => true,
      (error) => {
        context.warnings.raise("save", `The state cannot be stored, so nothing new is begun: ${messageOf(error)}`);
        return false;
      },
    );
  const stored = state.dirty || estimatesAreDue ? await save() : true;
  await send(context, stored);
  if (state.dirty && stored) await save();
}
