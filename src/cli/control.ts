import type { Control } from "../scaler/api.js";
import { defineCommand } from "./command.js";
import { type DaemonFlags, daemonFlags, withDaemon } from "./daemon-client.js";
import { print } from "./text/output.js";

export async function sendControl(flags: DaemonFlags, control: Control, confirmation: string): Promise<void> {
  await withDaemon(flags, (daemon) => daemon.request("POST", "/api/controls", { body: control }));
  print(confirmation);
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
