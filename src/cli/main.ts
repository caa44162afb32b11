#!/usr/bin/env node
import yargs, { type CommandModule } from "yargs";
import { hideBin } from "yargs/helpers";
import { printable } from "../model/format.js";
import { InputError, messageOf } from "../model/problems.js";

/** Each has a file of its name, loaded on demand: `once` and `worker` must not pay for the daemon's imports. */
const COMMANDS = [
  ...["demo", "init", "schema", "check", "run", "status", "explain", "snapshot", "plan", "replay"],
  ...["pause", "resume", "pin", "unpin", "clear-error", "roll", "adopt", "release"],
  ...["publish", "batch", "worker", "once", "supervise"],
  ...["simulate", "record", "tune"],
];

async function load(name: string): Promise<CommandModule[]> {
  try {
    return [(await import(`./${name}.js`)).command];
  } catch (error) {
    if (messageOf(error).includes(`/cli/${name}.js'`)) return [];
    throw error;
  }
}

async function main(args: readonly string[]): Promise<void> {
  const named = COMMANDS.filter((name) => name === args[0]);
  const commands = await Promise.all((named.length > 0 ? named : COMMANDS).map(load));
  await yargs(args)
    .scriptName("poolwright")
    .parserConfiguration({ "populate--": true, "parse-positional-numbers": false, "dot-notation": false })
    .command(commands.flat())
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

try {
  await main(hideBin(process.argv));
} catch (error) {
  process.stderr.write(`poolwright: ${printable(messageOf(error))}\n`);
  process.exitCode = error instanceof InputError ? 2 : 1;
}
