import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { WorkerFault } from "./attempt.js";
import type { Environment } from "./environment.js";
import { LIMITS } from "./protocol.js";
import { guardGroup, startReaper } from "./reaper.js";

/** Leaves room for the line that says how the command ended. */
const ERROR_TAIL_BYTES = LIMITS.errorLength - 256;

export interface CommandRun {
  readonly command: readonly string[];
  /** The whole environment. */
  readonly env: Environment;
  /** The command need not read it. */
  readonly input: Uint8Array | Readable;
  /** The command waits for a promise that this returns, and is killed if it throws. */
  readonly onOutput: (chunk: Buffer) => unknown;
  readonly onErrorOutput?: ((chunk: Buffer) => void) | undefined;
  /** Kills the command and all that it has started. */
  readonly signal: AbortSignal;
}

/** The message says how it ended, and goes on with the end of its error output. */
export class CommandFailed extends Error {
  override readonly name = "CommandFailed";
}

/**
 * Runs a command in a process group of its own, which a pill or Ctrl-C does not reach and which ends with this
 * process. Resolves on exit code 0, once all output is handled. Rejects with `CommandFailed`, with `WorkerFault`
 * if it cannot be started, or with the reason of `signal`, the error of `input` or what `onOutput` threw.
 */
export async function runCommand(run: CommandRun): Promise<void> {
  const { command, env, signal } = run;
  const [program = "", ...args] = command;
  signal.throwIfAborted();
  startReaper();
  const child = spawn(program, args, { env, detached: true });
  if (child.pid === undefined) throw startFault(program, (await once(child, "error"))[0]);
  const killGroup = guardGroup(child.pid);
  let abort = (): void => {};
  try {
    await new Promise<void>((resolve, reject) => {
      abort = () => reject(signal.reason);
      signal.addEventListener("abort", abort);
      feed(child, run.input, reject);
      collect(child, run).then(resolve, reject);
    });
  } finally {
    signal.removeEventListener("abort", abort);
    killGroup();
    for (const stream of child.stdio) stream?.destroy();
    if (!(run.input instanceof Uint8Array)) run.input.destroy();
    if (child.exitCode === null && child.signalCode === null) await once(child, "exit");
  }
}

export function startFault(program: string, error: NodeJS.ErrnoException): WorkerFault {
  const causes: Record<string, string> = { ENOENT: "it was not found", EACCES: "it is not executable" };
  return new WorkerFault(`cannot run "${program}": ${causes[error.code ?? ""] ?? error.message}`);
}

function feed({ stdin }: ChildProcessWithoutNullStreams, input: CommandRun["input"], fail: (error: Error) => void) {
  stdin.on("error", () => {});
  if (input instanceof Uint8Array) stdin.end(input);
  else input.on("error", fail).pipe(stdin);
}

async function collect(child: ChildProcessWithoutNullStreams, run: CommandRun): Promise<void> {
  let errorTail = Buffer.alloc(0);
  child.stderr.on("data", (chunk: Buffer) => {
    errorTail = Buffer.concat([errorTail, chunk]).subarray(-ERROR_TAIL_BYTES);
    run.onErrorOutput?.(chunk);
  });
  const readOutput = async (): Promise<void> => {
    for await (const chunk of child.stdout) await run.onOutput(chunk);
  };
  const [[code, signalName]] = await Promise.all([once(child, "close"), readOutput()]);
  if (code === 0) return;
  const ending = signalName ? `was ended by ${signalName}` : `exited with code ${code}`;
  throw new CommandFailed(`the command ${ending}\n${errorTail.toString()}`.trimEnd());
}
