#!/usr/bin/env node
import yargs, { type CommandModule } from "yargs";
import { hideBin } from "yargs/helpers";
import { printable } from "../model/format.js";
import { InputError, messageOf } from "../model/problems.js";

/** Loaded on demand: `once` and `worker` must not pay for the daemon's imports. */
const COMMANDS: Readonly<Record<string, () => Promise<{ command: CommandModule }>>> = {
  demo: () => import("./demo.js"),
  init: () => import("./init.js"),
  schema: () => import("./schema.js"),
  check: () => import("./check.js"),
  run: () => import("./run.js"),
  status: () => import("./status.js"),
  explain: () => import("./explain.js"),
  snapshot: () => import("./snapshot.js"),
  plan: () => import("./plan.js"),
  replay: () => import("./replay.js"),
  pause: () => import("./pause.js"),
  resume: () => import("./resume.js"),
  pin: () => import("./pin.js"),
  unpin: () => import("./unpin.js"),
  "clear-error": () => import("./clear-error.js"),
  roll: () => import("./roll.js"),
  adopt: () => import("./adopt.js"),
  release: () => import("./release.js"),
  publish: () => import("./publish.js"),
  batch: () => import("./batch.js"),
  worker: () => import("./worker.js"),
  once: () => import("./once.js"),
  supervise: () => import("./supervise.js"),
  simulate: () => import("./simulate.js"),
  record: () => import("./record.js"),
  tune: () => import("./tune.js"),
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
