import type { CommandModule } from "yargs";
import { drainSignals } from "../../worker/environment.js";
import { supervise } from "../../worker/supervise.js";
import { trailingCommand } from "../trailing-command.js";

const EXAMPLE = "poolwright supervise -- java -jar ocr.jar";

export const command: CommandModule = {
  command: "supervise",
  describe: "Run an unmodified worker on Marathon, and pass its pill on as SIGTERM",
  builder: (yargs) =>
    yargs
      .usage(
        "$0 supervise -- COMMAND…\n\nRuns COMMAND and asks the daemon for its pill. It then sends SIGTERM (or the " +
          "pool's pillSignal), waits for COMMAND to exit, reports that it has drained, and idles until it is deleted.",
      )
      .example(EXAMPLE, "as the command in a worker.yml"),
  async handler(argv) {
    const worker = trailingCommand(argv, EXAMPLE);
    const termination = new AbortController();
    const terminate = (): void => termination.abort();
    for (const signal of drainSignals(process.env)) process.on(signal, terminate);
    // A second Ctrl-C ends this process, and the worker with it.
    process.once("SIGINT", terminate);
    process.exitCode = await supervise({ command: worker, env: process.env, terminated: termination.signal });
  },
};
