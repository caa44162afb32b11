import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { LIMITS } from "../protocol/worker.js";
import { WorkerFault } from "./attempt.js";
import type { Environment } from "./environment.js";
import { openPipes } from "./pipes.js";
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

interface Started {
  readonly child: ChildProcess;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly killGroup: () => void;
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
  const { signal } = run;
  const { child, stdin, stdout, stderr, killGroup } = await start(run);
  let abort = (): void => {};
  try {
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      abort = () => reject(signal.reason);
      signal.addEventListener("abort", abort);
      stdin.on("error", () => {});
      if (run.input instanceof Uint8Array) stdin.end(run.input);
      else run.input.on("error", reject).pipe(stdin);
      collect({ child, stdout, stderr }, run).then(resolve, reject);
    });
  } finally {
    signal.removeEventListener("abort", abort);
    killGroup();
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
    if (!(run.input instanceof Uint8Array)) run.input.destroy();
    if (child.exitCode === null && child.signalCode === null) await once(child, "exit");
  }
}

export function startFault(program: string, error: NodeJS.ErrnoException): WorkerFault {
  const causes: Record<string, string> = { ENOENT: "it was not found", EACCES: "it is not executable" };
  return new WorkerFault(`cannot run "${program}": ${causes[error.code ?? ""] ?? error.message}`);
}

async function start({ command: [program = "", ...args], env, signal }: CommandRun): Promise<Started> {
  signal.throwIfAborted();
  startReaper();
  const pipes = await openPipes();
  const childFds = pipes && [pipes[0].readFd, pipes[1].writeFd, pipes[2].writeFd];
  const ours = pipes && {
    stdin: new Socket({ fd: pipes[0].writeFd, readable: false }),
    stdout: new Socket({ fd: pipes[1].readFd, writable: false }),
    stderr: new Socket({ fd: pipes[2].readFd, writable: false }),
  };
  try {
    const child = spawn(program, args, { env, detached: true, stdio: childFds });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    const { stdin, stdout, stderr } = ours ?? (child as ChildProcessWithoutNullStreams);
    return { child, stdin, stdout, stderr, killGroup: guardGroup(child.pid) };
  } catch (error) {
    for (const stream of Object.values(ours ?? {})) stream.destroy();
    throw startFault(program, error as Error);
  } finally {
    for (const fd of childFds ?? []) closeSync(fd);
  }
}

async function collect({ child, stdout, stderr }: Pick<Started, "child" | "stdout" | "stderr">, run: CommandRun) {
  let errorTail = Buffer.alloc(0);
  stderr.on("data", (chunk: Buffer) => {
    errorTail = Buffer.concat([errorTail, chunk]).subarray(-ERROR_TAIL_BYTES);
    run.onErrorOutput?.(chunk);
  });
  const readOutput = async (): Promise<void> => {
    for await (const chunk of stdout) await run.onOutput(chunk);
  };
  const [[code, signalName]] = await Promise.all([once(child, "exit"), once(stderr, "end"), readOutput()]);
  if (code === 0) return;
  const ending = signalName ? `was ended by ${signalName}` : `exited with code ${code}`;
  throw new CommandFailed(`the command ${ending}\n${errorTail.toString()}`.trimEnd());
}
