import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `probe` gives something truthy, and returns it. A probe that throws is tried again. */
export async function waitFor<T>(what: string, probe: () => T | Promise<T>, timeoutMs = 90_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 2, 200)) {
    let cause: unknown;
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`, { cause });
    await sleep(pauseMs);
  }
}
