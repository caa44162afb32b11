/**
 * Figures from a separate, rough simulator with the same world's rules: the bound in seconds, and for its models
 * of three peers the makespan over the bound on batches, and the mean wait in seconds on streams. Our bound must
 * agree with it, and our peers must be no weaker.
 */
export const BATCHES = {
  "scenarios/one-pool": { bound: 3773, keda: 1.024, "keda-tuned": 1.012, drf: 1.008 },
  "scenarios/late-pool": { bound: 4496, keda: 1.119, "keda-tuned": 1.049, drf: 1.023 },
  "scenarios/mixed-shapes": { bound: 6011, keda: 1.547, "keda-tuned": 1.497, drf: 1.469 },
  "scenarios/big-worker": { bound: 4764, keda: 1.199, "keda-tuned": 1.129, drf: 1.112 },
  "scenarios/long-tasks": { bound: 19296, keda: 1.029, "keda-tuned": 1.02, drf: 1.077 },
  "scenarios/five-pools": { bound: 5189, keda: 1.671, "keda-tuned": 1.499, drf: 1.462 },
  "traces/workflow-batch": { bound: 5936, keda: 1.137, "keda-tuned": 1.161, drf: 1.169 },
};
export const TWIN_STREAMS = { "scenarios/twin-streams": { keda: 20, "keda-tuned": 22, drf: 19 } };
export const TRACES = {
  "traces/ci-builds": { keda: 6840, "keda-tuned": 6741, drf: 3287 },
  "traces/grid-weeks": { keda: 15258, "keda-tuned": 14715, drf: 12156 },
  "traces/hpc-days": { keda: 3347, "keda-tuned": 3518, drf: 2571 },
  "traces/workflow-batch": { keda: 2549, "keda-tuned": 3840, drf: 2247 },
};
