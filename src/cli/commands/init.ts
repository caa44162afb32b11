import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CLUSTER_TYPES, CLUSTERS, type ClusterType, DEFAULT_CLUSTER_TYPE } from "../../clusters/registry.js";
import { notWritable } from "../../config/parsing/text-file.js";
import { oneOf } from "../../config/parsing/values.js";
import { workerJsonSchema } from "../../config/pools/worker-json-schema.js";
import { SETTING_ROWS } from "../../config/settings/table.js";
import { InputError } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { flagValue } from "../flag-values.js";
import { DEFAULT_SETTINGS_FILE } from "../settings-flags.js";
import { print } from "../text/output.js";

const examplePool = (type: ClusterType): string => `# yaml-language-server: $schema=../../worker.schema.json
# The folder's name is the pool's. Changes take effect without a restart.

${CLUSTERS[type].starterLaunch}cpu: 0.5
memory: 128MB
max: 8

# First guesses; both are then learned.
startup: 1s
taskTime: 2s
`;

function settingsText(type: ClusterType): string {
  const entries = SETTING_ROWS.map(([key, setting]) => {
    const isChosen = key === "cluster.type" && type !== setting.default;
    const isNeeded = CLUSTERS[type].settings[key]?.isRequired;
    const line = isChosen ? `${key}=${type}` : `${isNeeded ? "" : "#"}${key}=${setting.default ?? ""}`;
    return `# ${setting.help.replaceAll("`", '"')}.\n${line}\n`;
  });
  return ["# Poolwright's settings, each at its default. Relative paths are relative to this file.\n", ...entries].join(
    "\n",
  );
}

function write(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: "wx" });
  } catch (error) {
    throw notWritable(file, error);
  }
}

export const command = defineCommand({
  command: "init [folder]",
  describe: "Write a starter configuration",
  builder: (yargs) =>
    yargs.positional("folder", { type: "string", default: "." }).option("cluster", {
      type: "string",
      default: DEFAULT_CLUSTER_TYPE,
      coerce: flagValue("--cluster", oneOf(CLUSTER_TYPES)),
      describe: `Where workers will run: ${CLUSTER_TYPES.join(", ")}`,
    }),
  handler({ folder, cluster }) {
    const files = new Map([
      [join(folder, DEFAULT_SETTINGS_FILE), settingsText(cluster)],
      [join(folder, "pools/example/worker.yml"), examplePool(cluster)],
      [join(folder, "worker.schema.json"), `${JSON.stringify(workerJsonSchema(), null, 2)}\n`],
    ]);
    const existing = [...files.keys()].find((file) => existsSync(file));
    if (existing) throw new InputError(`${existing} already exists, so nothing was written`);
    for (const [file, text] of files) {
      write(file, text);
      print(`Wrote ${file}`);
    }
    print(`
Next, in ${folder === "." ? "this folder" : folder}:
  poolwright check
  poolwright run
and in another terminal:
  poolwright publish example 2 --count 20
  poolwright status`);
  },
});
