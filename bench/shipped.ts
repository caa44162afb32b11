/** The shipped scenarios whose tasks come in batches, so that a lower bound says how well a strategy did. */
export const SMALL_BATCHES = [
  "lone-pool",
  "finish-together",
  "newcomer",
  "mixed-shapes",
  "fragmentation",
  "force-kill",
  "many-shapes",
];
export const MIXED_FLEETS = ["scarce-nodes", "labelled-fleet", "large-fleet"];
export const SHIPPED_BATCHES = [...SMALL_BATCHES, ...MIXED_FLEETS];
