import { dirname, resolve } from "node:path";
import { CLUSTERS, type ClusterType } from "../../clusters/registry.js";
import { InputError } from "../../model/problems.js";
import type { QueueSource } from "../../ports/pool-spec.js";
import type { ScalerSettings } from "../../scaler/settings.js";
import { sourceFromSettings } from "../pools/queue-source.js";
import { conflictsIn, isPostgresUrl } from "./conflicts.js";
import { valuesFor } from "./declaration.js";
import {
  type Assignment,
  environmentAssignments,
  fileAssignments,
  type Overrides,
  parseSetFlags,
  plainAssignments,
} from "./sources.js";
import type { SettingValues } from "./table.js";
import { teamsIn } from "./teams.js";
import { evaluate } from "./values.js";

/** Paths are absolute. URLs and tokens are secrets, so never log or serve this. */
export interface Settings {
  readonly scaler: ScalerSettings;
  readonly cluster: {
    readonly type: ClusterType;
    readonly owner: string;
    /** By key: the settings that its back end declares. */
    readonly values: Readonly<Record<string, unknown>>;
  };
  readonly queues: QueueSource;
  readonly poolsDir: string;
  readonly stateDir: string;
  readonly server: {
    readonly host: string;
    readonly port: number;
    readonly advertiseUrls: readonly string[];
    readonly token: string | undefined;
    readonly tls: { readonly certFile: string; readonly keyFile: string } | undefined;
  };
  readonly election: "file" | "postgres" | ClusterType;
  readonly log: { readonly level: SettingValues["log.level"]; readonly format: SettingValues["log.format"] };
  readonly tasks: {
    readonly store:
      | { readonly type: "sqlite"; readonly file: string }
      | { readonly type: "postgres"; readonly url: string };
    readonly maxDurationMs: number;
    readonly deadlineMs: number;
    readonly maxAttempts: number;
    readonly heartbeatIntervalMs: number;
    readonly retentionMs: number;
  };
  readonly speculation: { readonly thresholdPercent: number; readonly minTimeMs: number; readonly multiplier: number };
  readonly warnings: readonly string[];
  /** What these were made from, so that more can be laid over them. */
  readonly origin: { readonly folder: string; readonly assignments: readonly Assignment[] };
}

function scalerSettings(values: SettingValues): ScalerSettings {
  return {
    intervalMs: values["scaling.interval"],
    scaleAfterMs: values["scaling.scale-after"],
    supervisor: values["scaling.supervisor"],
    goal: values["scaling.goal"],
    forceKillAfterMs: values["scaling.force-kill-after"],
    forceKillBudget: values["scaling.force-kill-budget"],
    growEarly: values["scaling.grow-early"],
    observeWindowMs: values["scaling.observe-window"],
    clearWithinMs: values["scaling.clear-within"],
    maxDurationMs: values["tasks.max-duration"],
    nodes: values["cluster.nodes"],
    headroom: values["cluster.headroom"],
    yieldTo: values["cluster.yield-to"],
    consolidate: values["scaling.consolidate"],
    teams: teamsIn(values),
  };
}

function clusterSettings(values: SettingValues, folder: string): Settings["cluster"] {
  const type = values["cluster.type"];
  return { type, owner: values["cluster.owner"], values: valuesFor(CLUSTERS[type], values, folder) };
}

function serverSettings(values: SettingValues, folder: string): Settings["server"] {
  const { "server.tls-cert-file": certFile, "server.tls-key-file": keyFile } = values;
  return {
    host: values["server.host"],
    port: values["server.port"],
    advertiseUrls: values["server.advertise-urls"] ?? [],
    token: values["server.token"],
    tls: certFile && keyFile ? { certFile: resolve(folder, certFile), keyFile: resolve(folder, keyFile) } : undefined,
  };
}

function taskSettings(values: SettingValues, folder: string): Settings["tasks"] {
  const store = values["tasks.store"] ?? resolve(folder, values["state.dir"], "tasks.db");
  return {
    store: isPostgresUrl(store) ? { type: "postgres", url: store } : { type: "sqlite", file: resolve(folder, store) },
    maxDurationMs: values["tasks.max-duration"],
    deadlineMs: Math.min(values["tasks.deadline"], values["tasks.max-duration"]),
    maxAttempts: values["tasks.max-attempts"],
    heartbeatIntervalMs: values["tasks.heartbeat-interval"],
    retentionMs: values["tasks.retention"],
  };
}

function electionOf(values: SettingValues): Settings["election"] {
  if (values["leader.election"] !== "auto") return values["leader.election"];
  if (isPostgresUrl(values["tasks.store"])) return "postgres";
  return CLUSTERS[values["cluster.type"]].holdsLeadership ? values["cluster.type"] : "file";
}

/** Settings in which each wrong value has its default, and all that was wrong. */
export interface Inspection {
  readonly settings: Settings;
  readonly errors: readonly string[];
  /** The keys that are wrong, in conflict, or probably meant by a misspelt name. */
  readonly unreliableKeys: ReadonlySet<string>;
}

function inspect(origin: Settings["origin"]): Inspection {
  const evaluated = evaluate(origin.assignments);
  const { values, given, wrong, misspelt } = evaluated;
  const { conflicts, warnings } = conflictsIn(evaluated);
  const settings: Settings = {
    scaler: scalerSettings(values),
    cluster: clusterSettings(values, origin.folder),
    queues: sourceFromSettings(values, origin.folder),
    poolsDir: resolve(origin.folder, values["pools.dir"]),
    stateDir: resolve(origin.folder, values["state.dir"]),
    server: serverSettings(values, origin.folder),
    election: electionOf(values),
    log: { level: values["log.level"], format: values["log.format"] },
    tasks: taskSettings(values, origin.folder),
    speculation: {
      thresholdPercent: values["speculation.threshold-percent"],
      minTimeMs: values["speculation.min-time"],
      multiplier: values["speculation.multiplier"],
    },
    warnings: [...evaluated.warnings, ...warnings],
    origin,
  };
  return {
    settings,
    errors: [...evaluated.errors, ...conflicts.map(({ key, cause }) => `${given.get(key)?.place}: ${key} ${cause}`)],
    unreliableKeys: new Set([...wrong, ...misspelt, ...conflicts.flatMap(({ key, other }) => [key, other ?? key])]),
  };
}

const MAX_ERRORS_SHOWN = 50;

function accepted({ settings, errors }: Inspection): Settings {
  if (errors.length > 0) throw new InputError(errors.slice(0, MAX_ERRORS_SHOWN).join("\n"));
  return settings;
}

export interface SettingSources {
  /** A `.properties` file. Relative paths are relative to it, or without one to the current folder. */
  readonly file?: string | undefined;
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** `key=value` */
  readonly set?: readonly string[] | undefined;
}

export function inspectSettings({ file, env = {}, set = [] }: SettingSources): Inspection {
  const assignments = [
    ...(file === undefined ? [] : fileAssignments(file)),
    ...environmentAssignments(env),
    ...plainAssignments(parseSetFlags(set), "--set"),
  ];
  return inspect({ folder: resolve(file === undefined ? "." : dirname(file)), assignments });
}

/** The defaults, then the file, the variables and the flags. Throws one `InputError` with a line for each problem. */
export function loadSettings(sources: SettingSources = {}): Settings {
  return accepted(inspectSettings(sources));
}

/** Lays keys or aliases over `settings`. `source` names them in messages, as in `scenario.yml:9: settings`. */
export function withOverrides({ origin }: Settings, overrides: Overrides, source: string): Settings {
  return accepted(inspect({ ...origin, assignments: [...origin.assignments, ...plainAssignments(overrides, source)] }));
}
