import { CLUSTERS } from "../../clusters/registry.js";
import { loadSettings, type Settings } from "../../config/settings/settings.js";
import { Daemon } from "../../daemon/daemon.js";
import { keepHeapSmall } from "../../daemon/heap.js";
import { createLog, type Log } from "../../daemon/log.js";
import { stopOnSignals } from "../../daemon/signals.js";
import { messageOf } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { settingSources, settingsFlags } from "../settings-flags.js";

function logWarnings(log: Log, { warnings }: Settings): void {
  for (const warning of warnings) log.warn({ event: "warning" }, warning);
}

export const command = defineCommand({
  command: "run",
  describe: "Run the daemon",
  builder: (yargs) =>
    yargs
      .options(settingsFlags)
      .option("dry-run", { type: "boolean", default: false, describe: "Plan and log, but change nothing" }),
  async handler(flags) {
    keepHeapSmall();
    const sources = settingSources(flags);
    const settings = loadSettings(sources);
    const log = await createLog(settings.log);
    logWarnings(log, settings);
    const daemon = new Daemon({ settings, log, dryRun: flags.dryRun });

    const endsWorkers = CLUSTERS[settings.cluster.type].runsOnThisMachine && !flags.dryRun;
    stopOnSignals(["SIGINT", "SIGTERM"], {
      stop() {
        log.info({ event: "stopping" }, endsWorkers ? "stopping; a second signal kills the workers" : "stopping");
        daemon.stop();
      },
      stopAtOnce: () => daemon.stopAtOnce(),
    });
    process.on("SIGHUP", () => {
      try {
        const next = loadSettings(sources);
        logWarnings(log, next);
        daemon.reload(next);
      } catch (error) {
        log.error(
          { event: "reload-refused" },
          `the new settings are invalid, so the old ones stay: ${messageOf(error)}`,
        );
      }
    });
    await daemon.run();
  },
});
