// The process from which `batch run` starts its commands. Its arguments are the folder for large results, and the
// command. Starting a process costs time in proportion to the parent's memory, so this one loads as little as it can.
import { readSync } from "node:fs";
import { Readable } from "node:stream";
import { printable } from "../model/format.js";
import { messageOf } from "../model/problems.js";
import { WorkerFault } from "../worker/attempt.js";
import { CommandFailed, runCommand } from "../worker/run-command.js";
import type { Extent } from "./input-file.js";
import { INPUT_DESCRIPTOR, type Launch, type LaunchEnding, type ToLauncher } from "./launcher-messages.js";
import { ResultWriter } from "./spilled-result.js";

const CHUNK_BYTES = 256 * 1024;
const CLEAR_LINE = "\r\x1b[K";

const [resultsFolder = "", ...command] = process.argv.slice(2);
const baseEnv = { ...process.env };
const running = new Map<string, AbortController>();
let isAtLineStart = true;

function* chunksOf(extents: readonly Extent[]): Generator<Buffer> {
  for (const [start, end] of extents) {
    for (let position = start; position < end; ) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - position));
      const bytes = readSync(INPUT_DESCRIPTOR, chunk, 0, chunk.length, position);
      if (bytes === 0) return;
      position += bytes;
      yield chunk.subarray(0, bytes);
    }
  }
}

function inputOf({ input }: Launch): Buffer | Readable {
  if ("bytes" in input) return input.bytes;
  const bytes = input.extents.reduce((sum, [start, end]) => sum + end - start, 0);
  const chunks = chunksOf(input.extents);
  return bytes <= CHUNK_BYTES ? Buffer.concat([...chunks]) : Readable.from(chunks, { objectMode: false });
}

/** On a terminal it takes the place of the progress bar, which is drawn again below it. */
function showErrorOutput(chunk: Buffer): void {
  process.stderr.write(process.stderr.isTTY ? (isAtLineStart ? CLEAR_LINE : "") + printable(chunk.toString()) : chunk);
  isAtLineStart = chunk.at(-1) === 0x0a;
}

async function attempt(launch: Launch, signal: AbortSignal): Promise<LaunchEnding> {
  const writer = new ResultWriter(resultsFolder, launch.attemptId);
  try {
    await runCommand({
      command,
      env: { ...baseEnv, ...launch.env },
      input: inputOf(launch),
      onOutput: (chunk) => writer.write(chunk),
      onErrorOutput: showErrorOutput,
      signal,
    });
    return { outcome: "done", result: await writer.finish() };
  } catch (error) {
    await writer.discard().catch(() => {});
    if (signal.aborted) return { outcome: "aborted" };
    if (error instanceof CommandFailed) return { outcome: "failed", error: error.message };
    if (error instanceof WorkerFault) return { outcome: "cannot-start", error: error.message };
    return {
      outcome: "broken",
      error: `cannot read a package, or keep its result in ${resultsFolder}: ${messageOf(error)}`,
    };
  }
}

process.on("message", async (message: ToLauncher) => {
  const { attemptId } = message;
  if (message.type === "abort") return running.get(attemptId)?.abort();
  const controller = new AbortController();
  running.set(attemptId, controller);
  const ending = await attempt(message, controller.signal);
  running.delete(attemptId);
  process.send?.({ attemptId, ...ending }, undefined, undefined, () => {});
});

// The master has ended, perhaps by SIGKILL. With its commands gone, this process has nothing left to wait for.
process.on("disconnect", () => {
  for (const controller of running.values()) controller.abort();
});
process.stderr.on("error", () => {});
