import { poolOrAllControl } from "../control.js";

export const command = poolOrAllControl(
  "pause",
  "Hold a pool, or all, as it is",
  "is paused: its workers go on, and none is started or stopped",
);
