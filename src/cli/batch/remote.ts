import type { Argv, Options } from "yargs";
import { BatchClient } from "../../batch/client.js";
import { checkOutputs } from "../../batch/output-file.js";
import { parseFutureMoment } from "../../config/parsing/moment.js";
import { parseName } from "../../config/parsing/values.js";
import { loadSettings } from "../../config/settings/settings.js";
import { SETTING_BY_NAME } from "../../config/settings/table.js";
import { counted, formatDuration } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import type { RuleChoices } from "../../tasks/batches/submit.js";
import type { BatchProgress } from "../../tasks/rules/status.js";
import { defineCommand } from "../command.js";
import { type DaemonFlags, daemonFlags, withDaemon } from "../daemon-client.js";
import { valueFlag } from "../flag-values.js";
import { settingSources } from "../settings-flags.js";
import { type FailureChoices, ProgressDisplay, statusText } from "../text/batch.js";
import { jsonFlag, print, printJson, table, tell } from "../text/output.js";
import { failureFlags, inputFlags, outputFlag, queueFlag } from "./flags.js";

const waitFlags = {
  wait: { type: "boolean", describe: "Show progress, and exit with the batch's outcome" },
  output: { ...outputFlag, describe: `${outputFlag.describe}. Implies --wait` },
  ...failureFlags,
} as const satisfies Record<string, Options>;

const BATCH = { type: "string", describe: "The batch's id or name" } as const;

const naming = (yargs: Argv) => yargs.positional("batch", { ...BATCH, demandOption: true }).options(daemonFlags);

function withBatches<T>(flags: DaemonFlags, use: (batches: BatchClient) => Promise<T>): Promise<T> {
  return withDaemon(flags, (daemon) => use(new BatchClient(daemon)));
}

/** The settings that `--set` names are the batch's own. All others are left to its pool and the daemon. */
function ruleChoices(flags: DaemonFlags): RuleChoices {
  const { tasks, speculation, origin } = loadSettings(settingSources(flags));
  const named = origin.assignments
    .filter(({ source }) => source === "--set")
    .map(({ name }) => SETTING_BY_NAME.get(name)?.key);
  const chosen = (key: (typeof named)[number], value: number) => (named.includes(key) ? value : undefined);
  return {
    deadlineMs: chosen("tasks.deadline", tasks.deadlineMs),
    maxAttempts: chosen("tasks.max-attempts", tasks.maxAttempts),
    thresholdPercent: chosen("speculation.threshold-percent", speculation.thresholdPercent),
    minTimeMs: chosen("speculation.min-time", Math.round(speculation.minTimeMs)),
    multiplier: chosen("speculation.multiplier", speculation.multiplier),
  };
}

interface Outputs extends FailureChoices {
  readonly wait?: boolean | undefined;
  readonly output?: string | undefined;
}

const wantsToWait = ({ wait, output, rejects }: Outputs): boolean =>
  wait || output !== undefined || rejects !== undefined;

async function save(
  batches: BatchClient,
  { id, state }: BatchProgress,
  { output, rejects, allowFailed }: Outputs,
): Promise<void> {
  if (rejects !== undefined && (state === "done" || state === "failed")) await batches.saveRejects(id, rejects);
  const hasResults = state === "done" || (state === "failed" && allowFailed);
  if (output !== undefined && hasResults) await batches.saveResults(id, output, { allowFailed });
}

async function follow(batches: BatchClient, batch: string, outputs: Outputs): Promise<void> {
  const display = new ProgressDisplay();
  const onOutage = (message: string): void => {
    display.clear();
    tell(`${message.split("\n")[0]}; waiting for it`);
  };
  const status = await batches.wait(batch, { onProgress: display.show, onOutage }).finally(() => display.clear());
  await save(batches, status, outputs);
  display.conclude(status, `\`poolwright batch retry ${status.id}\` runs only what failed.`, outputs);
}

export const submitCommand = defineCommand({
  command: "submit",
  describe: "Give a batch to a pool of a running daemon, and print its id",
  builder: (yargs) =>
    yargs
      .options({ pool: { ...valueFlag("pool", parseName, "The pool whose workers run it"), demandOption: true } })
      .options(queueFlag)
      .options(inputFlags)
      .options({
        after: {
          ...valueFlag("after", parseName, "Take this batch's results as the input, package by package"),
          conflicts: ["input", "range", "package-size"],
        },
        "all-at-once": { type: "boolean", implies: "after", describe: "Take all of those results as one package" },
        name: valueFlag("name", parseName, "A name to use in place of its id"),
        key: valueFlag("key", parseName, "Submitting the same key again gives the first batch"),
        "finish-by": valueFlag(
          "finish-by",
          parseFutureMoment,
          "Raise its share to be done by 06:00, in 2h, or by a date",
        ),
      })
      .options(waitFlags)
      .options(daemonFlags)
      .example("$0 batch submit --pool tariffs --input contracts.csv --header --output new.csv", ""),
  async handler(flags) {
    const { pool, input, range, header, packageSize, after, allAtOnce, name, key, finishBy, output } = flags;
    if ((input ?? range ?? after) === undefined) throw new InputError("Give --input, --range or --after");
    await checkOutputs(flags);
    const submission = { pool, input, range, header, packageSize, after, allAtOnce, name, key, finishByMs: finishBy };
    await withBatches(flags, async (batches) => {
      const { id, total } = await batches.submit({
        ...submission,
        queue: flags.queue,
        quotes: flags.quotes,
        ...ruleChoices(flags),
      });
      tell(`submitted batch ${id}: ${counted(total, "package")} for pool ${pool}`);
      if (![output, flags.rejects].some((path) => path === "-" || path === "/dev/stdout")) print(id);
      if (wantsToWait(flags)) await follow(batches, id, flags);
    });
  },
});

function listText(batches: readonly BatchProgress[]): string {
  if (batches.length === 0) return "There are no batches.";
  return table(
    ["BATCH", "NAME", "POOL", "STATE", "OPEN", "ASSIGNED", "DONE", "FAILED", "LEFT"],
    batches.map(({ id, name, pool, state, blocked, open, assigned, done, failed, timeLeftMs }) => [
      ...[id, name ?? "", pool, state, blocked + open, assigned, done, failed],
      timeLeftMs ? formatDuration(timeLeftMs) : "",
    ]),
  );
}

export const statusCommand = defineCommand({
  command: "status [batch]",
  describe: "List the batches, or show one with its stragglers, failures and unfinished effects",
  builder: (yargs) => yargs.positional("batch", BATCH).options(jsonFlag).options(daemonFlags),
  handler: (flags) =>
    withBatches(flags, async (batches) => {
      const found = await (flags.batch === undefined ? batches.list() : batches.status(flags.batch));
      if (flags.json) printJson(found);
      else print(Array.isArray(found) ? listText(found) : statusText(found));
    }),
});

export const resultsCommand = defineCommand({
  command: "results <batch>",
  describe: "Write the merged results of a batch that is done",
  builder: (yargs) =>
    naming(yargs).options({ ...failureFlags, wait: waitFlags.wait, output: { ...outputFlag, default: "-" } }),
  async handler(flags) {
    const { batch, output, wait } = flags;
    await checkOutputs(flags);
    await withBatches(flags, async (batches) => {
      const { state } = await batches.status(batch);
      const tellsFailures = state === "failed" && (flags.allowFailed || flags.rejects !== undefined);
      if (wait || tellsFailures) return follow(batches, batch, flags);
      if (flags.rejects !== undefined) await batches.saveRejects(batch, flags.rejects);
      await batches.saveResults(batch, output);
    });
  },
});

export const retryCommand = defineCommand({
  command: "retry <batch>",
  describe: "Run the failed packages of a batch again. A pool's name retries its failed tasks",
  builder: (yargs) => naming(yargs).options(waitFlags),
  async handler(flags) {
    const { batch } = flags;
    await checkOutputs(flags);
    await withBatches(flags, async (batches) => {
      tell(`reopened ${counted(await batches.retry(batch), "package")}`);
      if (wantsToWait(flags)) await follow(batches, batch, flags);
    });
  },
});

export const cancelCommand = defineCommand({
  command: "cancel <batch>",
  describe: "Stop a batch and its later stages, and kill their attempts",
  builder: naming,
  handler: (flags) =>
    withBatches(flags, async (batches) => {
      const { id, state } = await batches.cancel(flags.batch);
      tell(state === "cancelled" ? `cancelled batch ${id}` : `batch ${id} is already ${state}`);
    }),
});
