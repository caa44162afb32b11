import type { Context } from "../context.js";

/** In place of step 7. Nothing changes, so the same plan comes again and again, and is told once. */
export function tellWhatWouldBeDone({ state, emit }: Context): void {
  const { plan, workers } = state;
  workers.toRemove.clear();
  if (!plan) return;
  const starts = plan.start.map(({ pool, node }) => [pool, node]);
  const stops = plan.stop.map(({ worker }) => worker);
  const actions = JSON.stringify([starts, stops]);
  if (starts.length + stops.length > 0 && actions !== state.lastDryRunActions)
    emit({ type: "would-act", nodes: state.nodes.list, plan });
  state.lastDryRunActions = actions;
}
