import type { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { CAUSE } from "../../contracts/queues.js";
import { startService } from "../../support/service.js";
import { waitFor } from "../../support/wait.js";

/** Starts a real worker for the length of a test, and waits until it runs a job that the test can release. */
export async function startHolder(redis: Redis, id: string, [program, ...args]: string[], env = {}) {
  const worker = startService(program, args, { env: { ...process.env, LANG: "C.UTF-8", ...env } });
  let jobPid: number | undefined;
  const release = (outcome: string) => {
    jobPid = undefined;
    return redis.rpush(`release:${id}`, outcome);
  };
  /** RQ runs the job in a process of its own. */
  async function kill() {
    worker.kill("SIGKILL");
    if (jobPid && jobPid !== worker.pid) process.kill(jobPid, "SIGKILL");
    jobPid = undefined;
    await waitFor("the worker to end", () => worker.exitCode !== null || worker.signalCode);
  }
  onTestFinished(kill);
  jobPid = Number(await waitFor(`${id} to take a job`, () => redis.lpop(`taken:${id}`)));
  return { kill, finish: () => release("ok"), fail: () => release(CAUSE) };
}
