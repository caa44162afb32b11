import type { Options } from "yargs";
import { MEGABYTE, readTextFile } from "../config/parsing/text-file.js";
import { listOf, parseHttpUrl } from "../config/parsing/values.js";
import type { Settings } from "../config/settings/settings.js";
import { DaemonClient } from "../http/daemon-client.js";
import { localUrl } from "../server/address.js";
import { publishedAddress } from "../state/daemon-address.js";
import { flagValue } from "./flag-values.js";
import { type SettingsFlags, settingsFlags, settingsFrom } from "./settings-flags.js";

export const daemonFlags = {
  ...settingsFlags,
  url: {
    type: "string",
    requiresArg: true,
    coerce: flagValue("--url", listOf(parseHttpUrl)),
    describe: "The daemon's address, or several separated by commas",
    defaultDescription: "from the settings",
  },
} as const satisfies Record<string, Options>;

export interface DaemonFlags extends SettingsFlags {
  readonly url?: readonly string[] | undefined;
}

function urlsIn({ server, stateDir, origin }: Settings): string[] {
  const { POOLWRIGHT_URL, POOLWRIGHT_URLS = POOLWRIGHT_URL } = process.env;
  const namesServer = origin.assignments.some(({ name }) => /^server\.(host|port|advertise-urls)$/.test(name));
  if (POOLWRIGHT_URLS && !namesServer) return flagValue("POOLWRIGHT_URL", listOf(parseHttpUrl))(POOLWRIGHT_URLS);
  const namesPort = server.port !== 0 && origin.assignments.some(({ name }) => name === "server.port");
  const own = (namesPort ? undefined : publishedAddress(stateDir)) ?? (server.port === 0 ? [] : localUrl(server));
  const urls = [...new Set([own, server.advertiseUrls].flat())];
  if (urls.length === 0) throw new Error(`no daemon is running on ${stateDir}`);
  return urls;
}

function connectToDaemon(flags: DaemonFlags, settings: Settings): DaemonClient {
  const { token, tls } = settings.server;
  const certificate = tls && readTextFile(tls.certFile, MEGABYTE);
  return new DaemonClient(flags.url?.length ? flags.url : urlsIn(settings), { token, certificate });
}

/** A command that has read the settings already gives them, or their warnings would be printed again. */
export async function withDaemon<T>(
  flags: DaemonFlags,
  use: (daemon: DaemonClient) => Promise<T>,
  settings = settingsFrom(flags),
): Promise<T> {
  const daemon = connectToDaemon(flags, settings);
  try {
    return await use(daemon);
  } finally {
    daemon.close();
  }
}
