import { poolControl } from "../control.js";

export const command = poolControl("unpin", "End a pin before its time", "is no longer pinned");
