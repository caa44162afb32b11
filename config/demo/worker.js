import { setTimeout as sleep } from "node:timers/promises";
import { runWorker } from "poolwright/worker";

// A task's payload is the number of seconds that it pretends to work.
await runWorker(({ payload, signal }) => sleep(Number(payload) * 1000, undefined, { signal }));
