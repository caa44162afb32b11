import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import type { Adoption } from "../../clusters/backend.js";
import { parseName } from "../../config/parsing/values.js";
import { PoolsFolder } from "../../config/pools/pools-folder.js";
import { readWorkerFile, WORKER_FILE } from "../../config/pools/worker-file.js";
import type { Settings } from "../../config/settings/settings.js";
import { clusterAbility, clusterContext, openCluster } from "../../daemon/cluster.js";
import { replaceFile } from "../../files/replace.js";
import { counted } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { usesTaskService } from "../../queues/declarations.js";
import { QueueRouter } from "../../queues/router.js";
import { defineCommand } from "../command.js";
import { valueFlag } from "../flag-values.js";
import { settingsFlags, settingsFrom } from "../settings-flags.js";
import { print, tell } from "../text/output.js";

export const command = defineCommand({
  command: "adopt <job>",
  describe: "Make a pool of a job that runs by itself, whose instances the daemon then replaces one by one",
  builder: (yargs) =>
    yargs
      .positional("job", { type: "string", demandOption: true, describe: "The job's ID" })
      .options(settingsFlags)
      .options({
        queue: valueFlag("queue", parseName, "The queue that the job consumes, if not named like the pool"),
        pool: valueFlag("pool", parseName, "The pool's name, if not the job's"),
        namespace: valueFlag("namespace", parseName, "The job's namespace"),
        group: valueFlag("group", parseName, "The group of workers, if the job has several"),
        task: valueFlag("task", parseName, "The task that gets the pill, if the group has several"),
        "dry-run": { type: "boolean", describe: "Print the worker.yml, and write nothing" },
      }),
  async handler({ job, namespace, group, task, ...flags }) {
    const settings = settingsFrom(flags);
    const describeAdoption = await clusterAbility(settings, "describeAdoption");
    const name = flags.pool ?? job.replace(/^\.|[/\\]/g, "-");
    if (/^\.|[/\\]/.test(name)) throw new InputError("--pool: must be a folder's name that does not begin with a dot");
    const file = join(settings.poolsDir, name, WORKER_FILE);
    if (existsSync(file)) throw new InputError(`${file} exists already: name another pool with --pool`);
    const adoption = await describeAdoption(clusterContext(settings), { job, namespace, group, task });
    await refuseSecondAdoption(settings, adoption);
    const text = workerFileText(adoption, flags.queue ?? name);
    const pool = await parsed(name, text, settings);
    await checkQueue(pool, settings);
    await checkCluster(pool, settings);
    for (const warning of adoption.warnings ?? []) tell(`warning: ${warning}`);
    if (flags.dryRun) return print(text.trimEnd());
    await mkdir(dirname(file), { recursive: true });
    await replaceFile(file, text);
    print(`Wrote ${file}.`);
    const instances = counted(adoption.template.adoptedCount ?? 0, "instance");
    print(
      `A running daemon now drains the job's ${instances} with ${pool.pillSignal}, and starts workers in their place.`,
    );
    print(`To undo it: poolwright release ${name}`);
  },
});

function workerFileText({ template, min, max, killSignal }: Adoption, queue: string): string {
  return [
    "# `poolwright release` sets the job's count back to adoptedCount.\n",
    stringify({ template, queue, min: min || undefined, max, pillSignal: killSignal ?? "SIGTERM" }),
    "# Set this to true if a task that is killed half-way may simply run again.\n",
    stringify({ interruptible: false }),
  ].join("");
}

/** Reads the text as the daemon would, but where no daemon sees it yet. */
async function parsed(name: string, text: string, settings: Settings): Promise<PoolSpec> {
  const folder = await mkdtemp(join(tmpdir(), "poolwright-"));
  try {
    await writeFile(join(folder, WORKER_FILE), text);
    return { ...readWorkerFile(join(folder, WORKER_FILE), settings).spec, name };
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function refuseSecondAdoption(
  settings: Settings,
  { template: wanted, defaultNamespace }: Adoption,
): Promise<void> {
  if (!existsSync(settings.poolsDir)) return;
  for (const { name, spec } of await new PoolsFolder(settings).read(Date.now())) {
    const { job, namespace = defaultNamespace, group = wanted.group, adoptedCount } = spec?.template ?? {};
    if (adoptedCount !== undefined && job === wanted.job && namespace === wanted.namespace && group === wanted.group) {
      throw new InputError(`the pool ${name} has adopted "${job}" already`);
    }
  }
}

/** With the wrong queue the job would seem to have no work, and would be drained to nothing. */
async function checkQueue(pool: PoolSpec, { tasks }: Settings): Promise<void> {
  if (usesTaskService(pool.source)) {
    throw new InputError("set queues.type and queues.url to the broker that the job's workers consume from");
  }
  const queues = new QueueRouter({ maxDurationMs: tasks.maxDurationMs });
  const reading = (await queues.read([pool]).finally(() => queues.close())).get(pool.name);
  if (reading?.kind === "missing") throw new InputError(`${reading.cause}: name the job's queue with --queue`);
  if (reading?.kind !== "known") throw new Error(`the queue "${pool.queue}" cannot be read: ${reading?.cause}`);
  if (reading.ready === 0 && !reading.inFlight) {
    tell(`warning: the queue "${pool.queue}" is empty, so the pool will shrink to ${counted(pool.min, "worker")}`);
  }
}

async function checkCluster(pool: PoolSpec, settings: Settings): Promise<void> {
  const cluster = await openCluster(settings, { readOnly: true });
  const problems = await cluster.check([pool]).finally(() => cluster.close());
  for (const { severity, message } of problems) tell(`${severity}: ${message}`);
  if (problems.some(({ severity }) => severity === "error")) throw new Error("nothing was adopted");
}
