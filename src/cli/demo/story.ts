import { setTimeout as sleep } from "node:timers/promises";
import type { Snapshot } from "../../model/snapshot.js";

const POLL_MS = 250;
/** Time to take in one scene before the next. */
const LINGER_MS = 4000;

interface Scene {
  readonly pool: string;
  readonly tasks: number;
  readonly taskSeconds: number;
  readonly opening: string;
  /** The scene has played once this many of the pool's workers are up. */
  readonly workers: number;
  readonly closing: string;
}

const SCENES: readonly Scene[] = [
  {
    ...{ pool: "images", tasks: 240, taskSeconds: 1, workers: 8 },
    opening: "240 tasks arrive for images.",
    closing: "images has filled the cluster.",
  },
  {
    ...{ pool: "reports", tasks: 80, taskSeconds: 2, workers: 2 },
    opening: "80 tasks arrive for reports, and the cluster is full.",
    closing: "reports has taken its share. The workers that left finished their tasks first.",
  },
  {
    ...{ pool: "training", tasks: 5, taskSeconds: 4, workers: 1 },
    opening: "5 tasks arrive for training, whose worker is large: 2 cpu and 12 GB on one node.",
    closing: "Room was made for training.",
  },
];

export interface Stage {
  snapshot(): Snapshot | undefined;
  publish(pool: string, payloads: readonly Buffer[]): Promise<unknown>;
  narrate(text: string): void;
  readonly signal: AbortSignal;
}

/** Plays the scenes again and again. Rejects once `signal` aborts. */
export async function playStory({ snapshot, publish, narrate, signal }: Stage): Promise<never> {
  async function until(isReached: (seen: Snapshot) => boolean): Promise<void> {
    for (let seen: Snapshot | undefined; !seen || !isReached(seen); seen = snapshot()) {
      await sleep(POLL_MS, undefined, { signal });
    }
  }
  const isUp = (seen: Snapshot, { pool, workers }: Scene): boolean =>
    seen.workers.filter((worker) => worker.pool === pool && worker.state === "busy").length >= workers;
  const hasTasks = ({ pools }: Snapshot, { pool }: Scene): boolean =>
    pools.some(({ name, ready, inFlight }) => name === pool && ready !== null && ready + (inFlight ?? 0) > 0);

  for (;;) {
    for (const scene of SCENES) {
      narrate(scene.opening);
      await publish(scene.pool, Array(scene.tasks).fill(Buffer.from(String(scene.taskSeconds))));
      await until((seen) => hasTasks(seen, scene));
      // An operator who pauses or pins a pool may keep its scene from playing.
      let hasPlayed = false;
      await until((seen) => {
        hasPlayed = isUp(seen, scene);
        return hasPlayed || !hasTasks(seen, scene);
      });
      if (hasPlayed) narrate(scene.closing);
      await sleep(LINGER_MS, undefined, { signal });
    }
    await until((seen) => !SCENES.some((scene) => hasTasks(seen, scene)));
    narrate("All tasks are done, so the pools shrink. Then it starts again.");
    await sleep(2 * LINGER_MS, undefined, { signal });
  }
}
