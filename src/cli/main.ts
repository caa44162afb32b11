#!/usr/bin/env node
import yargs, { type CommandModule } from "yargs";
import { hideBin } from "yargs/helpers";
import { printable } from "../model/format.js";
import { InputError, messageOf } from "../model/problems.js";

/** Loaded on demand: `once` and `worker` must not pay for the daemon's imports. */
const COMMANDS: Readonly<Record<string, () => Promise<{ command: CommandModule }>>> = {
  demo: () => import("./commands/demo.js"),
  init: () => import("./commands/init.js"),
  schema: () => import("./commands/schema.js"),
  check: () => import("./commands/check.js"),
  run: () => import("./commands/run.js"),
  status: () => import("./commands/status.js"),
  explain: () => import("./commands/explain.js"),
  logs: () => import("./commands/logs.js"),
  failed: () => import("./commands/failed.js"),
  snapshot: () => import("./commands/snapshot.js"),
  plan: () => import("./commands/plan.js"),
  replay: () => import("./commands/replay.js"),
  pause: () => import("./commands/pause.js"),
  resume: () => import("./commands/resume.js"),
  pin: () => import("./commands/pin.js"),
  unpin: () => import("./commands/unpin.js"),
  "clear-error": () => import("./commands/clear-error.js"),
  roll: () => import("./commands/roll.js"),
  adopt: () => import("./commands/adopt.js"),
  release: () => import("./commands/release.js"),
  publish: () => import("./commands/publish.js"),
  batch: () => import("./commands/batch.js"),
  worker: () => import("./commands/worker.js"),
  once: () => import("./commands/once.js"),
  supervise: () => import("./commands/supervise.js"),
  simulate: () => import("./commands/simulate.js"),
  record: () => import("./commands/record.js"),
  size: () => import("./commands/size.js"),
  tune: () => import("./commands/tune.js"),
};

async function main(args: readonly string[]): Promise<void> {
  const all = Object.entries(COMMANDS);
  const named = all.filter(([name]) => name === args[0]);
  const modules = await Promise.all((named.length > 0 ? named : all).map(([, load]) => load()));
  await yargs(args)
    .scriptName("poolwright")
    .parserConfiguration({ "populate--": true, "parse-positional-numbers": false, "dot-notation": false })
    .command(modules.map(({ command }) => command))
    .completion("completion", "Print a shell completion script")
    .demandCommand(1, "Name a command")
    .recommendCommands()
    .strict()
    .wrap(Math.min(120, process.stdout.columns ?? 120))
    .fail((message, error) => {
      throw error && error.name !== "YError" ? error : new InputError(`${message}\nSee poolwright --help.`);
    })
    .parseAsync();
}

// A reader that has had enough, like `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await main(hideBin(process.argv));
} catch (error) {
  process.stderr.write(`poolwright: ${printable(messageOf(error))}\n`);
  process.exitCode = error instanceof InputError ? 2 : 1;
}
