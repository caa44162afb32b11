import { LIMITS } from "../protocol/worker.js";
import { type AttemptHandler, RESULT_TOO_LARGE } from "./attempt.js";
import { type Environment, taskVariables } from "./environment.js";
import { runCommand } from "./run-command.js";

/** Runs `command` once a task, with the payload as its input and its output as the result. */
export function commandHandler(command: readonly string[], env: Environment): AttemptHandler {
  return async (task) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    await runCommand({
      command,
      env: { ...env, ...taskVariables(task) },
      input: task.payload,
      onOutput(chunk) {
        bytes += chunk.length;
        if (bytes > LIMITS.bytes) throw new Error(RESULT_TOO_LARGE);
        chunks.push(chunk);
      },
      onErrorOutput: (chunk) => process.stderr.write(chunk),
      signal: task.signal,
    });
    return Buffer.concat(chunks);
  };
}
