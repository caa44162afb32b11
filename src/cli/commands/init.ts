import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { notWritable } from "../../config/parsing/text-file.js";
import { workerJsonSchema } from "../../config/pools/worker-json-schema.js";
import { SETTING_ROWS } from "../../config/settings/table.js";
import { InputError } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { DEFAULT_SETTINGS_FILE } from "../settings-flags.js";
import { print } from "../text/output.js";

const EXAMPLE_POOL = `# yaml-language-server: $schema=../../worker.schema.json
# The folder's name is the pool's. Changes take effect without a restart.

# "poolwright worker" runs what follows it once for each task, with the task on standard input.
command: [poolwright, worker, --, sh, -c, 'read -r seconds; sleep "$seconds"']
cpu: 0.5
memory: 128MB
max: 8

# First guesses; both are then learned.
startup: 1s
taskTime: 2s
`;

function settingsText(): string {
  const entries = SETTING_ROWS.map(
    ([key, setting]) => `# ${setting.help.replaceAll("`", '"')}.\n#${key}=${setting.default ?? ""}\n`,
  );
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
  builder: (yargs) => yargs.positional("folder", { type: "string", default: "." }),
  handler({ folder }) {
    const files = new Map([
      [join(folder, DEFAULT_SETTINGS_FILE), settingsText()],
      [join(folder, "pools/example/worker.yml"), EXAMPLE_POOL],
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
