import { defineCommand } from "../command.js";
import { daemonFlags, withDaemon } from "../daemon-client.js";
import { jsonFlag, print, printJson } from "../text/output.js";
import { statusText } from "../text/status.js";

export const command = defineCommand({
  command: "status",
  describe: "Show each pool's tasks, workers and target",
  builder: (yargs) => yargs.options({ ...daemonFlags, ...jsonFlag }),
  async handler(flags) {
    const status = await withDaemon(flags, (daemon) => daemon.status());
    if (flags.json) printJson(status);
    else print(statusText(status, Date.now()));
  },
});
