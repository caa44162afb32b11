import { HttpError } from "../http/client.js";
import type { Control, Status } from "../scaler/api.js";
import { defineCommand } from "./command.js";
import { type DaemonFlags, daemonFlags, withDaemon } from "./daemon-client.js";
import { print, tell } from "./text/output.js";

export async function sendControl(flags: DaemonFlags, control: Control, confirmation: string): Promise<void> {
  const { body } = await withDaemon(flags, async (daemon) => {
    // A frozen daemon would act on a control when it wakes, long after we gave up. It cannot act on a question.
    await daemon.request("GET", "/healthz");
    return daemon.request("POST", "/api/controls", { body: control }).catch((error) => {
      const isUnanswered = error instanceof HttpError && error.status === undefined;
      throw isUnanswered ? new Error(`${error.message}\nIt may still carry this out; see poolwright status.`) : error;
    });
  });
  print(confirmation);
  const pool = (body as Status).pools.find(({ name }) => name === control.pool);
  if (pool?.paused && control.type !== "pause") {
    tell(`warning: ${pool.name} is paused, so none of its workers is started or stopped until it is resumed`);
  }
}

/** A control that takes a pool and nothing else. */
export function poolControl(type: "unpin" | "clear-error" | "roll", describe: string, outcome: string) {
  return defineCommand({
    command: `${type} <pool>`,
    describe,
    builder: (yargs) => yargs.positional("pool", { type: "string", demandOption: true }).options(daemonFlags),
    handler: (flags) => sendControl(flags, { type, pool: flags.pool }, `${flags.pool} ${outcome}.`),
  });
}

/** A control that concerns one pool, or without one all of them. */
export function poolOrAllControl(type: "pause" | "resume", describe: string, outcome: string) {
  return defineCommand({
    command: `${type} [pool]`,
    describe,
    builder: (yargs) =>
      yargs.positional("pool", { type: "string", defaultDescription: "every pool" }).options(daemonFlags),
    handler: (flags) => sendControl(flags, { type, pool: flags.pool }, `${flags.pool ?? "Every pool"} ${outcome}.`),
  });
}
