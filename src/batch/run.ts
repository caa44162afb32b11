import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { loadSettings, withOverrides } from "../config/settings/settings.js";
import { InputError } from "../model/problems.js";
import { batchStatus } from "../tasks/batches/batches.js";
import { batchRejects, batchResults } from "../tasks/batches/results.js";
import { DEFAULT_PACKAGE_SIZE } from "../tasks/input/packages.js";
import { parseRange } from "../tasks/range.js";
import { progressOf } from "../tasks/rules/progress.js";
import type { BatchProgress, BatchStatus } from "../tasks/rules/status.js";
import { TaskService } from "../tasks/service.js";
import type { TaskSettings } from "../tasks/settings.js";
import { openStore } from "../tasks/store/open.js";
import { digestCommandFiles } from "./command-files.js";
import { checkInput, InputFile } from "./input-file.js";
import { Launcher } from "./launcher.js";
import { checkOutputs, writeOutput } from "./output-file.js";
import { type Job, lockState, removeLeftovers, resumeOrSubmit, statePaths } from "./run-state.js";
import { CannotStart, ENDED, runSlots, type SlotParts } from "./slots.js";
import { unspilled } from "./spilled-result.js";

const PROGRESS_EVERY_MS = 200;
const MAX_WORKERS = 1000;

export interface RunOptions {
  /** A file of lines, or `-` for standard input. Give this or `range`. */
  readonly input?: string | undefined;
  /** Numbers, one a line, as in `1..2000000`. */
  readonly range?: string | undefined;
  /** The input is CSV, and its header goes before every package. */
  readonly header?: boolean | undefined;
  /** With `header`: false makes every line feed end a record. */
  readonly quotes?: boolean | undefined;
  /** 1,000 lines unless given. */
  readonly packageSize?: number | undefined;
  /** A file, or `-` for standard output. It is written only when every package is done, unless `allowFailed`. */
  readonly output: string;
  /** Write the output without the packages that have failed. The `state` is `failed` all the same. */
  readonly allowFailed?: boolean | undefined;
  /** A file for the input of the failed packages. Without any, it is empty. */
  readonly rejects?: string | undefined;
  /** Resume with a changed input, and keep the results of the packages whose bytes are unchanged. */
  readonly reuse?: boolean | undefined;
  /** The folder that lets the same call resume. */
  readonly state: string;
  readonly command: readonly string[];
  /** One for each core unless given. */
  readonly workers?: number | undefined;
  /** `tasks.*` and `speculation.*` keys, as in `{ "tasks.deadline": "30m" }`. */
  readonly settings?: Readonly<Record<string, string | number>> | undefined;
  readonly onProgress?: ((progress: BatchProgress) => void) | undefined;
  /** Kills the commands and rejects with its reason. What is done is kept. */
  readonly signal?: AbortSignal | undefined;
}

/** Runs a batch on this machine. Resolves with its status, whose `state` is `done` or `failed`. */
export async function runBatch(options: RunOptions): Promise<BatchStatus> {
  return runWithSettings(options, withOverrides(loadSettings(), options.settings ?? {}, "settings"));
}

export async function runWithSettings(options: RunOptions, settings: TaskSettings): Promise<BatchStatus> {
  checkOptions(options);
  if (options.input !== undefined) await checkInput(options.input);
  await checkOutputs(options);
  const paths = statePaths(options.state);
  const lease = await lockState(options.state);
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(options.signal?.reason);
  options.signal?.addEventListener("abort", interrupt);
  const service = new TaskService({ store: await openStore({ type: "sqlite", file: paths.store }), settings, lease });
  let input: InputFile | undefined;
  let launcher: Launcher | undefined;
  try {
    options.signal?.throwIfAborted();
    input = options.input === undefined ? undefined : await InputFile.open(options.input, paths.spool);
    for (const name of ["output", "rejects"] as const) {
      const existing = options[name] && statSync(options[name], { throwIfNoEntry: false });
      if (existing && input?.isSameFileAs(existing)) throw new InputError(`the ${name} must not be the input`);
    }
    launcher = new Launcher(options.command, paths.results, input?.descriptor);
    const job = await describe(options, input);
    const session = await service.session();
    const { batch, warnings } = await resumeOrSubmit(session, options.state, job);
    const withWarnings = <T extends BatchProgress>(it: T): T => ({ ...it, warnings: [...warnings, ...it.warnings] });
    const onProgress = (progress: BatchProgress) => options.onProgress?.(withWarnings(progress));
    // Before the work, to free their room; and after it, for attempts that finished just too late to win.
    await removeLeftovers(session, options.state);
    if (batch.state === "running")
      await work({ ...options, onProgress }, { service, session, batch, launcher, input, stop });
    await launcher.close();
    await removeLeftovers(session, options.state);
    await writeOutputs(options, { session, batch, input });
    return withWarnings(await batchStatus(session, batch));
  } finally {
    options.signal?.removeEventListener("abort", interrupt);
    await Promise.all([launcher?.close(), input?.close(), service.close()]);
    await lease.release();
  }
}

function checkOptions({ input, range, header, command, workers = 1, packageSize = 1 }: RunOptions): void {
  if ((input === undefined) === (range === undefined)) throw new InputError("give either an input or a range");
  if (header && input === undefined) throw new InputError("a range has no header");
  if (!command[0]) throw new InputError("name a command");
  if (!Number.isSafeInteger(packageSize) || packageSize < 1) throw new InputError("the package size must be 1 or more");
  if (!Number.isInteger(workers) || workers < 1 || workers > MAX_WORKERS) {
    throw new InputError(`the number of workers must be from 1 to ${MAX_WORKERS}`);
  }
}

async function describe(options: RunOptions, input?: InputFile): Promise<Job> {
  const { command, header = false, quotes = true, packageSize = DEFAULT_PACKAGE_SIZE, reuse = false } = options;
  const ownFiles = [options.input, options.output, options.rejects].filter((path) => path !== undefined);
  const job = { reuse, commandFiles: await digestCommandFiles(command, ownFiles) };
  const headerSetting = header && !quotes ? "true, without quotes" : `${header}`;
  const rest = { command: JSON.stringify(command), "package size": `${packageSize}`, "header setting": headerSetting };
  if (input) {
    const origin = { input: `content with SHA-256 ${await input.digest()}`, ...rest };
    return { ...job, origin, input: { packages: input.packages({ packageSize, header, quotes }) } };
  }
  const range = parseRange(options.range ?? "");
  return {
    ...job,
    origin: { input: `the range ${range.first}..${range.last}`, ...rest },
    input: { range, packageSize },
  };
}

async function writeOutputs(
  { output, rejects, allowFailed, state }: RunOptions,
  { session, batch, input }: Pick<SlotParts, "session" | "batch" | "input">,
): Promise<void> {
  // The rejects first, so that an output with gaps is never there without them.
  if (rejects !== undefined) {
    const payloads = await batchRejects(session, batch);
    await writeOutput(rejects, input ? input.contentOf(payloads) : payloads);
  }
  if (batch.state !== "done" && !allowFailed) return;
  await writeOutput(output, unspilled(statePaths(state).results, await batchResults(session, batch, allowFailed)));
}

async function work({ workers = availableParallelism(), onProgress }: RunOptions, parts: SlotParts): Promise<void> {
  const { session, batch, stop } = parts;
  const watch = (): void => {
    // A package also fails with no report, when its last deadline passes.
    if (batch.state !== "running") stop.abort(ENDED);
    onProgress?.(progressOf(batch, session.nowMs()));
  };
  watch();
  const timer = setInterval(watch, PROGRESS_EVERY_MS);
  try {
    await runSlots(workers, parts);
  } catch (error) {
    // Otherwise the misspelt command would be the only one that this folder accepts.
    if (error instanceof CannotStart && batch.record.done === 0) session.remove(batch);
    throw error;
  } finally {
    clearInterval(timer);
  }
}
