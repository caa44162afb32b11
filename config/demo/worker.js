import { setTimeout as sleep } from "node:timers/promises";
import { runWorker } from "poolwright/worker";

// Under `poolwright demo`, a worker ends with the demo, even when that is killed.
const demoPid = Number(process.env.DEMO_PID);
if (demoPid) setInterval(() => process.ppid === demoPid || process.exit(), 500).unref();

// A task's payload is the number of seconds that it pretends to work.
await runWorker(({ payload, signal }) => sleep(Number(payload) * 1000, undefined, { signal }));
