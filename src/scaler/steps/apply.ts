import { messageOf } from "../../model/problems.js";
import type { Context } from "../context.js";
import type { Ended } from "../state/ledger.js";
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
  const { memory, keeper, settings, nowMs } = context;
  const { plan } = memory;
  if (plan) intendPlan(context, plan);
  if (found.unfinished > 0) limitPills(context);
  if (found.reserved > 0 || plan?.start.length) claimReservedRoom(context, startLimit);

  // A worker that is merely not listed may still be running its tasks.
  for (const { worker, ending, isCertain } of ended) if (isCertain) await releaseTasks(context, worker, ending);

  const mayHaveWrites = memory.dirty || found.unfinished > 0 || memory.ledger.toRemove.size > 0;
  const estimatesAreDue = nowMs - memory.savedAtMs >= settings.scaleAfterMs;
  if (!mayHaveWrites && !estimatesAreDue) return;
  const save = (): Promise<boolean> =>
    keeper.save(memory, context).then(
      () => true,
      (error) => {
        context.warnings.raise("store", `The state cannot be stored, so nothing new is begun: ${messageOf(error)}`);
        return false;
      },
    );
  const stored = memory.dirty || estimatesAreDue ? await save() : true;
  await send(context, stored);
  if (memory.dirty && stored) await save();
}
