import { isIP } from "node:net";
import { CLUSTER_TYPES, CLUSTERS, DEFAULT_CLUSTER_TYPE } from "../../clusters/registry.js";
import { InputError } from "../../model/problems.js";
import { GOALS, SUPERVISORS } from "../../model/snapshot.js";
import { parseDuration, parseNumber, parsePercent } from "../../model/units.js";
import { YIELD_RULES } from "../../scaler/settings.js";
import {
  between,
  listOf,
  matching,
  oneOf,
  orInfinite,
  parseBoolean,
  parseHttpUrl,
  parseText,
  parseTimeout,
  parseToken,
  positive,
  urlWith,
  wholeNumber,
} from "../parsing/values.js";
import { DEFAULT_QUEUE_TYPE, QUEUE_BACKENDS, QUEUE_TYPES } from "../pools/queue-source.js";
import { choicesOf, type Setting, settingsOf, type ValuesOf } from "./declaration.js";
import { parseHeadroom, parseNodeSelector } from "./nodes.js";

/** A bare 0.5 could be half or half a percent. */
function parseShare(text: string): number {
  const percent = between(0, 100, parsePercent)(text);
  if (percent > 0 && !text.endsWith("%")) throw new InputError(`"${text}" needs a unit, such as ${text}%`);
  return percent / 100;
}

function parseHost(text: string): string {
  const host = text.replace(/^\[(.*)\]$/, "$1").toLowerCase();
  return isIP(host) ? host : matching(/^[\w.-]+$/, "an address or a host name, without scheme or port")(host);
}

const parseStore = (text: string): string =>
  text.includes("://") ? urlWith("postgres", "postgresql")(text) : parseText(text);

const ELECTIONS = ["file", "postgres", ...CLUSTER_TYPES.filter((type) => CLUSTERS[type].holdsLeadership)] as const;

/** The settings that hold whichever back ends are chosen. */
const GENERAL = {
  "scaling.interval": {
    parse: parseTimeout,
    default: "5s",
    alias: "bep.wms.schedule.task-monitor-fixed-delay",
    help: "The pause between the end of one iteration and the start of the next",
  },
  "scaling.scale-after": {
    parse: parseDuration,
    default: "60s",
    alias: "bep.wms.scaling.scale-after",
    help: "The time between full iterations, which may stop busy workers",
  },
  "scaling.supervisor": {
    parse: oneOf(SUPERVISORS),
    default: "smart",
    alias: "bep.wms.scaling.supervisor",
    help: "`smart` stops workers by pills; `direct` kills them",
  },
  "scaling.goal": {
    parse: oneOf(GOALS),
    default: "finish-together",
    help: "What contending pools are sized for: `finish-together` or `shortest-wait`",
  },
  "scaling.force-kill-after": {
    parse: orInfinite("never", parseDuration),
    default: "2m",
    help: "How long a pool with tasks goes without a worker before others are killed for it, or `never`",
  },
  "scaling.force-kill-budget": {
    parse: orInfinite("unlimited", parseShare),
    default: "0.5%",
    help: "The share of all work that force kills may waste, or `unlimited`",
  },
  "scaling.grow-early": {
    parse: parseBoolean,
    default: "true",
    help: "Whether workers start in free room between full iterations",
  },
  "scaling.observe-window": {
    parse: parseDuration,
    default: "5m",
    help: "A pool keeps the workers that its peak task count in this window needs",
  },
  "scaling.clear-within": {
    parse: positive(parseDuration),
    default: "5m",
    help: "The nodes that are reported as needed would start every ready task within this time",
  },
  "scaling.consolidate": {
    parse: parseBoolean,
    default: "false",
    help: "Whether idle workers are moved so that whole nodes fall empty",
  },
  "teams.NAME.share": {
    parse: parseShare,
    help: "The part of the cluster that a team is guaranteed while it has work",
  },
  "teams.NAME.max": { parse: parseShare, help: "The largest part of the cluster that a team may use" },
  "cluster.type": {
    parse: oneOf(CLUSTER_TYPES),
    default: DEFAULT_CLUSTER_TYPE,
    help: `Where workers run: ${choicesOf(CLUSTER_TYPES)}`,
  },
  "cluster.owner": {
    parse: matching(/^[\w.-]{1,63}$/, "1 to 63 letters, digits, dots, dashes or underscores"),
    default: "poolwright",
    help: "The mark on our jobs. Installations that share a cluster need different ones",
  },
  "cluster.nodes": {
    parse: parseNodeSelector,
    default: "all",
    help: "The nodes to use, by name and by label: `n1, n2` or `disk=ssd`",
  },
  "cluster.yield-to": {
    parse: oneOf(YIELD_RULES),
    default: "services",
    help: "Which of other owners' blocked jobs our workers give way to: `services`, `all` or `none`",
  },
  "cluster.headroom": {
    parse: parseHeadroom,
    default: "none",
    help: "What stays free on each node for other jobs: `cpu=1, memory=2GB`",
  },
  "queues.type": {
    parse: oneOf(QUEUE_TYPES),
    default: DEFAULT_QUEUE_TYPE,
    help: `Where tasks wait: ${choicesOf(QUEUE_TYPES)}`,
  },
  "pools.dir": { parse: parseText, default: "pools", help: "The folder that has a folder for each pool" },
  "state.dir": {
    parse: parseText,
    default: ".poolwright",
    help: "The folder for state, embedded tasks and history. It belongs to one daemon",
  },
  "server.host": {
    parse: parseHost,
    default: "127.0.0.1",
    help: "The address to listen on. Any but loopback needs `server.token`",
  },
  "server.port": { parse: wholeNumber(0, 65_535), default: "7411", help: "The port to listen on; 0 takes a free one" },
  "server.advertise-urls": {
    parse: listOf(parseHttpUrl),
    help: "Where workers reach the daemon and its standbys, tried in turn. Unset, the server's own address",
  },
  "server.token": { parse: parseToken, help: "The operators' token. Workers' credentials are derived from it" },
  "server.tls-cert-file": { parse: parseText, help: "A PEM certificate chain, to serve HTTPS" },
  "server.tls-key-file": { parse: parseText, help: "Its PEM private key" },
  "leader.election": {
    parse: oneOf(["auto", ...ELECTIONS]),
    default: "auto",
    help: `What holds the lease and the state: ${choicesOf(ELECTIONS)}. \`auto\` takes the one that fits`,
  },
  "log.level": {
    parse: oneOf(["debug", "info", "warn", "error", "silent"]),
    default: "info",
    help: "`debug`, `info`, `warn`, `error` or `silent`",
  },
  "log.format": {
    parse: oneOf(["auto", "json", "pretty"]),
    default: "auto",
    help: "`json`, `pretty`, or `auto` for pretty on a terminal",
  },
  "tasks.max-duration": {
    parse: parseTimeout,
    default: "12h",
    help: "The longest that a task may run, and so how long a pill waits",
  },
  "tasks.store": {
    parse: parseStore,
    help: "A SQLite file or a `postgres://` URL for embedded tasks. Unset, `tasks.db` in `state.dir`",
  },
  "tasks.deadline": { parse: parseTimeout, default: "10m", help: "How long a package runs before it is reopened" },
  "tasks.max-attempts": {
    parse: wholeNumber(1, 1000),
    default: "3",
    alias: "mr3.am.task.max.failed.attempts",
    help: "The attempts after which a task has failed",
  },
  "tasks.heartbeat-interval": {
    parse: parseTimeout,
    default: "15s",
    alias: "mr3.task.am.heartbeat.duration.interval.ms",
    help: "How often a worker reports on its tasks",
  },
  "tasks.retention": {
    parse: positive(parseDuration),
    default: "7d",
    help: "How long finished tasks and batches are kept",
  },
  "speculation.threshold-percent": {
    parse: between(0, 100, parsePercent),
    default: "100",
    alias: "mr3.am.task.concurrent.run.threshold.percent",
    help: "How much of a batch is done before stragglers get a rival attempt; 100 is off",
  },
  "speculation.min-time": {
    parse: parseDuration,
    default: "10s",
    alias: "mr3.am.task.concurrent.run.min.threshold.ms",
    help: "The least that the usual task time is taken to be",
  },
  "speculation.multiplier": {
    parse: positive(parseNumber),
    default: "2.0",
    alias: "mr3.am.task.concurrent.run.multiplier",
    help: "How many times the usual task time makes a straggler",
  },
} as const satisfies Record<string, Setting>;

/** The general settings by their types, and those of the back ends, which only these can interpret. */
export type SettingValues = ValuesOf<typeof GENERAL> & Readonly<Record<string, unknown>>;

const sectionOf = (key: string): string => key.replace(/\..*/, "");
const SECTIONS = Object.keys(GENERAL).map(sectionOf);

/** Every setting, section by section. `docs/settings.md` is checked against this. */
export const SETTING_ROWS = Object.entries<Setting>({
  ...GENERAL,
  ...settingsOf(CLUSTERS),
  ...settingsOf(QUEUE_BACKENDS),
}).sort(([a], [b]) => SECTIONS.indexOf(sectionOf(a)) - SECTIONS.indexOf(sectionOf(b)));

/** By each key and alias. */
export const SETTING_BY_NAME: ReadonlyMap<string, Setting & { readonly key: string }> = new Map(
  SETTING_ROWS.flatMap(([key, setting]) =>
    [key, setting.alias ?? key].map((name) => [name, { ...setting, key }] as const),
  ),
);
