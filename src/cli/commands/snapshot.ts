import { PoolsFolder } from "../../config/pools/pools-folder.js";
import { snapshotForm } from "../../config/snapshots/form.js";
import { observeOnce, storedPools } from "../../daemon/observe-once.js";
import { messageOf } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { settingsFlags, settingsFrom } from "../settings-flags.js";
import { jsonFlag, printJson, tell } from "../text/output.js";

export const command = defineCommand({
  command: "snapshot",
  describe: "Print the live system as JSON, in the form that plan reads",
  builder: (yargs) => yargs.options({ ...settingsFlags, ...jsonFlag }),
  async handler(flags) {
    const settings = settingsFrom(flags);
    const pools = new PoolsFolder(settings);
    // The scaler would go on without the pools, and show every worker as an orphan.
    await pools.read(Date.now());
    const warnings: string[] = [];
    const stored = await storedPools(settings).catch((error) => {
      warnings.push(`what the daemon has learned and its controls are left out: ${messageOf(error)}`);
      return undefined;
    });
    const { snapshot, status } = await observeOnce(settings, pools, stored);
    if (!snapshot) throw new Error(status.warnings.join("\n"));
    for (const warning of [...warnings, ...status.warnings]) tell(`warning: ${warning}`);
    printJson(snapshotForm(snapshot));
  },
});
