import type { CommandModule } from "yargs";
import { cancelCommand, resultsCommand, retryCommand, statusCommand, submitCommand } from "../batch/remote.js";
import { runCommand } from "../batch/run.js";

export const command: CommandModule = {
  command: "batch",
  describe: "Split a job into packages, run them, and merge their results",
  builder: (yargs) =>
    yargs
      .command(runCommand)
      .command(submitCommand)
      .command(statusCommand)
      .command(resultsCommand)
      .command(retryCommand)
      .command(cancelCommand)
      .demandCommand(1, "Name a batch command: run, submit, status, results, retry or cancel"),
  handler() {},
};
