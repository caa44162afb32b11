import { poolControl } from "../control.js";

export const command = poolControl(
  "roll",
  "Replace a pool's workers, a few at a time",
  "is rolling: its workers are replaced as they finish their tasks",
);
