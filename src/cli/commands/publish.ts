import { open } from "node:fs/promises";
import { systemCause } from "../../config/parsing/text-file.js";
import { parseName, wholeNumber } from "../../config/parsing/values.js";
import { counted } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import { taskLines } from "../../tasks/input/lines.js";
import { queueFlag } from "../batch/flags.js";
import { defineCommand } from "../command.js";
import { daemonFlags, withDaemon } from "../daemon-client.js";
import { flagValue, valueFlag } from "../flag-values.js";
import { publishAll } from "../publisher.js";
import { jsonFlag, print, printJson } from "../text/output.js";

const MAX_COUNT = 10_000_000;

async function* linesOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* taskLines(file === "-" ? process.stdin : (await open(file)).createReadStream());
  } catch (error) {
    throw new InputError(`${file} cannot be read: ${systemCause(error)}`);
  }
}

export const command = defineCommand({
  command: "publish <pool> [payloads..]",
  describe: "Add tasks to a pool's embedded queue",
  builder: (yargs) =>
    yargs
      .positional("pool", { type: "string", demandOption: true })
      .positional("payloads", { type: "string", array: true, describe: "A task each" })
      .options({ ...daemonFlags, ...jsonFlag, ...queueFlag })
      .option("key", valueFlag("key", parseName, "Run again with the same key and input, it publishes no task twice"))
      .option("file", {
        type: "string",
        nargs: 1,
        coerce: flagValue("--file", parseName),
        describe: "A task for each line; - is standard input",
      })
      .option("count", {
        type: "string",
        requiresArg: true,
        coerce: flagValue("--count", wholeNumber(1, MAX_COUNT)),
        describe: "Publish each payload this many times, or without one this many empty tasks",
      })
      .example("$0 publish ocr scan-1.png scan-2.png", "Two tasks")
      .example("ls *.png | $0 publish ocr", "A task for each line"),
  async handler(flags) {
    const { pool, queue, key, count = 1 } = flags;
    const given = [...(flags.payloads ?? []), ...((flags["--"] as unknown[] | undefined) ?? [])].map(String);
    if (given.length > 0 && flags.file !== undefined) throw new InputError("give payloads or --file, not both");
    const file = flags.file ?? (given.length > 0 || flags.count !== undefined ? undefined : "-");
    if (file === "-" && flags.file === undefined && process.stdin.isTTY) {
      throw new InputError("give payloads, --file or --count, or pipe in a line for each task");
    }
    const payloads = file ? linesOf(file) : (given.length > 0 ? given : [""]).map((text) => Buffer.from(text));
    const published = await withDaemon(flags, (daemon) => publishAll(daemon, { pool, queue, key, payloads, count }));
    if (flags.json) printJson({ pool, published });
    else print(`Published ${counted(published, "task")} to ${pool}.`);
  },
});
