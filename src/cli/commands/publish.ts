import { open } from "node:fs/promises";
import { systemCause } from "../../config/parsing/text-file.js";
import { parseName, wholeNumber } from "../../config/parsing/values.js";
import type { DaemonClient } from "../../http/daemon-client.js";
import { counted } from "../../model/format.js";
import { InputError, messageOf } from "../../model/problems.js";
import { packagesOf } from "../../tasks/packages.js";
import { defineCommand } from "../command.js";
import { daemonFlags, withDaemon } from "../daemon-client.js";
import { flagValue } from "../settings-flags.js";
import { jsonFlag, print, printJson } from "../text/output.js";

const MAX_COUNT = 10_000_000;
const TASKS_PER_REQUEST = 1000;
const BYTES_PER_REQUEST = 4 * 1024 * 1024;
const REQUEST_TIMEOUT_MS = 60_000;
const BOM = Buffer.from("\uFEFF");

type Payloads = Iterable<Buffer> | AsyncIterable<Buffer>;

/** The lines that are not blank, without their endings or a byte-order mark, and otherwise byte for byte. */
async function* linesOf(file: string): AsyncGenerator<Buffer> {
  try {
    const chunks = file === "-" ? process.stdin : (await open(file)).createReadStream();
    for await (const line of packagesOf(chunks, { packageSize: 1 })) {
      const start = line.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0;
      const text = line.toString("latin1", start).replace(/\r?\n$/, "");
      if (/[^ \t\r]/.test(text)) yield Buffer.from(text, "latin1");
    }
  } catch (error) {
    const cause = error instanceof InputError ? "it has a line that is too long for a task" : systemCause(error);
    throw new InputError(`${file} cannot be read: ${cause}`);
  }
}

/** Always at least one, so that the daemon judges the pool's name even when there is nothing to publish. */
async function* requestsOf(payloads: Payloads, count: number): AsyncGenerator<string[]> {
  let request: string[] = [];
  let bytes = 0;
  for await (const payload of payloads) {
    for (let copy = 0; copy < count; copy++) {
      if (request.length === TASKS_PER_REQUEST || (bytes > 0 && bytes + payload.length > BYTES_PER_REQUEST)) {
        yield request;
        [request, bytes] = [[], 0];
      }
      request.push(payload.toString("base64"));
      bytes += payload.length;
    }
  }
  yield request;
}

async function publishAll(daemon: DaemonClient, pool: string, requests: AsyncIterable<string[]>): Promise<number> {
  let published = 0;
  try {
    for await (const payloads of requests) {
      await daemon.request("POST", "/v1/tasks", { body: { pool, payloads }, timeoutMs: REQUEST_TIMEOUT_MS });
      published += payloads.length;
    }
    return published;
  } catch (error) {
    if (published === 0) throw error;
    throw new Error(`${messageOf(error)}\nThe first ${counted(published, "task")} had been published.`);
  }
}

export const command = defineCommand({
  command: "publish <pool> [payloads..]",
  describe: "Add tasks to a pool's embedded queue",
  builder: (yargs) =>
    yargs
      .positional("pool", { type: "string", demandOption: true })
      .positional("payloads", { type: "string", array: true, describe: "A task each" })
      .options({ ...daemonFlags, ...jsonFlag })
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
    const { pool, count } = flags;
    const given = [...(flags.payloads ?? []), ...((flags["--"] as unknown[] | undefined) ?? [])].map(String);
    if (given.length > 0 && flags.file !== undefined) throw new InputError("give payloads or --file, not both");
    const file = flags.file ?? (given.length > 0 || count !== undefined ? undefined : "-");
    if (file === "-" && flags.file === undefined && process.stdin.isTTY) {
      throw new InputError("give payloads, --file or --count, or pipe in a line for each task");
    }
    const payloads = file ? linesOf(file) : (given.length > 0 ? given : [""]).map((text) => Buffer.from(text));
    const published = await withDaemon(flags, (daemon) => publishAll(daemon, pool, requestsOf(payloads, count ?? 1)));
    if (flags.json) printJson({ pool, published });
    else print(`Published ${counted(published, "task")} to ${pool}.`);
  },
});
