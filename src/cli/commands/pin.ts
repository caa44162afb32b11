import { parseFutureMoment } from "../../config/parsing/moment.js";
import { wholeNumber } from "../../config/parsing/values.js";
import { counted } from "../../model/format.js";
import { defineCommand } from "../command.js";
import { sendControl } from "../control.js";
import { daemonFlags } from "../daemon-client.js";
import { flagValue } from "../flag-values.js";

export const command = defineCommand({
  command: "pin <pool> <workers>",
  describe: "Fix a pool's size until a given time",
  builder: (yargs) =>
    yargs
      .positional("pool", { type: "string", demandOption: true })
      .positional("workers", { type: "string", demandOption: true, coerce: flagValue("workers", wholeNumber(0)) })
      .options(daemonFlags)
      .option("until", {
        type: "string",
        demandOption: true,
        coerce: flagValue("--until", parseFutureMoment),
        describe: "2h from now, the next 18:00, or 2030-01-31T18:00Z",
      }),
  handler(flags) {
    const { pool, workers, until: untilMs } = flags;
    const confirmation = `${pool} is pinned to ${counted(workers, "worker")} until ${new Date(untilMs).toISOString()}.`;
    return sendControl(flags, { type: "pin", pool, workers, untilMs }, confirmation);
  },
});
