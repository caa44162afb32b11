import { poolControl } from "../control.js";

export const command = poolControl("clear-error", "End a pool's error mode", "is out of error mode");
