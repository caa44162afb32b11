import { defineCommand } from "../command.js";
import { trailingCommand } from "../trailing-command.js";

const EXAMPLE = "poolwright worker -- gzip -9";

export const command = defineCommand({
  command: "worker",
  describe: "Be a pool's worker: run a command once a task",
  builder: (yargs) =>
    yargs
      .usage("$0 worker -- COMMAND…\n\nRuns COMMAND once a task. The payload is its input; its output is the result.")
      .option("max-attempts", {
        type: "number",
        requiresArg: true,
        describe: "On RabbitMQ, attempts before a task is moved to <queue>.failed",
        defaultDescription: "3",
      })
      .example(EXAMPLE, "as the command in a worker.yml"),
  async handler(argv) {
    const wrapped = trailingCommand(argv, EXAMPLE);
    // Not at the top: --help loads every command, and this import takes over SIGTERM.
    const { workAsProcess } = await import("../../worker/process.js");
    const { commandHandler } = await import("../../worker/command-handler.js");
    await workAsProcess(commandHandler(wrapped, { ...process.env }), { maxAttempts: argv.maxAttempts });
  },
});
