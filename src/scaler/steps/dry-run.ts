import type { Context } from "../context.js";

/** In place of step 7. Nothing changes, so the same plan comes again and again, and is told once. */
export function tellWhatWouldBeDone({ memory, emit }: Context): void {
  const { plan, ledger } = memory;
  ledger.toRemove.clear();
  if (!plan) return;
  const starts = plan.start.map(({ pool, node }) => [pool, node]);
  const stops = plan.stop.map(({ worker }) => worker);
  const actions = JSON.stringify([starts, stops]);
  if (starts.length + stops.length > 0 && actions !== memory.actionsTold) emit({ type: "would-act", plan });
  memory.actionsTold = actions;
}
