import { workerJsonSchema } from "../../config/pools/worker-json-schema.js";
import { defineCommand } from "../command.js";
import { jsonFlag, printJson } from "../text/output.js";

export const command = defineCommand({
  command: "schema",
  describe: "Print the JSON Schema of worker.yml",
  builder: (yargs) => yargs.options(jsonFlag).hide("json"),
  handler: () => printJson(workerJsonSchema()),
});
