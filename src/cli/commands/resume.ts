import { poolOrAllControl } from "../control.js";

export const command = poolOrAllControl("resume", "Scale a paused pool, or all, again", "is resumed");
