import { onTestFinished, vi } from "vitest";
import { work } from "../../src/worker/work.js";

/** A worker in the test's own process. `pill()` stands for SIGTERM, and resolves when the worker has ended. */
export function startWorker(handler, env: Record<string, string>, options = {}) {
  const termination = new AbortController();
  const ended = work(handler, { ...options, env, terminated: termination.signal });
  const settled = ended.catch(() => {});
  onTestFinished(async ({ task }) => {
    termination.abort();
    // A test that failed may have left an attempt running for ever.
    if (task.result?.state !== "fail") await settled;
  });
  return {
    ended,
    pill() {
      termination.abort();
      return ended;
    },
  };
}

/** A handler whose attempts last until the test calls their `finish` or `fail`, or their signal aborts. */
export function heldAttempts() {
  const attempts = [];
  const handler = (task) =>
    new Promise((finish, fail) => {
      task.signal.addEventListener("abort", () => fail(task.signal.reason));
      attempts.push({ ...task, text: task.payload.toString(), finish, fail });
    });
  return { attempts, handler };
}

/** What workers in this process write to standard error during the current test. */
export function captureWarnings() {
  const lines: string[] = [];
  const spy = vi.spyOn(process.stderr, "write").mockImplementation((text) => lines.push(String(text).trim()) > 0);
  onTestFinished(() => spy.mockRestore());
  return lines;
}
