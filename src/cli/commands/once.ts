import { spawnSync } from "node:child_process";
import { InputError } from "../../model/problems.js";
import { DaemonLink } from "../../worker/daemon-link.js";
import { claimEffect } from "../../worker/effects.js";
import { startFault } from "../../worker/run-command.js";
import { defineCommand } from "../command.js";
import { trailingCommand } from "../trailing-command.js";

const EXAMPLE = 'poolwright once "letter-$id" -- send-letter "$id"';

export const command = defineCommand({
  command: "once <key>",
  describe: "Within a task, run a command unless some attempt has already claimed KEY",
  builder: (yargs) =>
    yargs
      .usage("$0 once KEY -- COMMAND…\n\nRuns COMMAND unless some attempt of the batch has already claimed KEY.")
      .positional("key", { type: "string", demandOption: true, describe: "Names the side effect" })
      .example(EXAMPLE, "in the script that a task runs"),
  async handler(argv) {
    const [program, ...args] = trailingCommand(argv, EXAMPLE);
    const attemptId = process.env.POOLWRIGHT_ATTEMPT_ID;
    if (!attemptId) {
      throw new InputError("once works only in a command run by batch run, or by worker on an embedded queue.");
    }
    const link = new DaemonLink(process.env);
    try {
      const finish = await claimEffect(link, attemptId, argv.key);
      if (!finish) return;
      const { status, signal, error } = spawnSync(program, args, { stdio: "inherit" });
      if (signal) throw new Error(`"${program}" was ended by ${signal}. It may have acted, so its key stays claimed.`);
      await finish(status === 0 ? "done" : "failed");
      if (error) throw startFault(program, error);
      process.exitCode = status ?? 1;
    } finally {
      link.close();
    }
  },
});
