import { parseName, wholeNumber } from "../../config/parsing/values.js";
import { InputError } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { valueFlag } from "../flag-values.js";
import { settingsFlags, settingsFrom } from "../settings-flags.js";
import { ProgressDisplay } from "../text/batch.js";
import { trailingCommand } from "../trailing-command.js";
import { failureFlags, inputFlags, outputFlag } from "./flags.js";

const EXAMPLE = "poolwright batch run --input in.txt --output out.txt --workers 8 -- ./recompute";

export const runCommand = defineCommand({
  command: "run",
  describe: "Run a command on each package of a file, on this machine. The same command line resumes",
  builder: (yargs) =>
    yargs
      .usage("$0 batch run --input FILE --output FILE [options] -- COMMAND…")
      .options(inputFlags)
      .options({
        output: { ...outputFlag, demandOption: true },
        workers: {
          ...valueFlag("workers", wholeNumber(1), "Commands to run at once"),
          defaultDescription: "the cores",
        },
        state: { ...valueFlag("state", parseName, "The folder for its progress"), defaultDescription: "OUTPUT.state" },
        reuse: {
          type: "boolean",
          describe: "Resume with a changed input: keep every package whose bytes are unchanged",
        },
      })
      .options(failureFlags)
      .options(settingsFlags)
      .example(EXAMPLE, ""),
  async handler(flags) {
    const { input, range, header, packageSize, output, workers, state = `${output}.state` } = flags;
    const command = trailingCommand(flags, EXAMPLE);
    if (input === undefined && range === undefined) throw new InputError("Give --input or --range");
    if (flags.state === undefined && (output === "-" || output.startsWith("/dev/"))) {
      throw new InputError(`With --output ${output}, name a folder with --state`);
    }
    const settings = settingsFrom(flags);
    // The other batch commands need neither the store nor the server.
    const { runWithSettings } = await import("../../batch/run.js");
    const display = new ProgressDisplay();
    const options = { input, range, header, packageSize, output, workers, state, command, onProgress: display.show };
    const { quotes, reuse, allowFailed, rejects } = flags;
    const status = await runWithSettings({ ...options, quotes, reuse, allowFailed, rejects }, settings).finally(() =>
      display.clear(),
    );
    display.conclude(status, "The same command runs only what failed; after mending the input, add --reuse.", flags);
  },
});
