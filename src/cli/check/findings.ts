import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { isLoopback } from "../../config/parsing/loopback.js";
import { systemCause } from "../../config/parsing/text-file.js";
import { PoolsFolder } from "../../config/pools/pools-folder.js";
import type { Inspection, Settings } from "../../config/settings/settings.js";
import { checkQueues } from "../../daemon/backends.js";
import { openCluster } from "../../daemon/cluster.js";
import { openLeadership } from "../../daemon/leadership.js";
import { observeOnce } from "../../daemon/observe-once.js";
import { readTls } from "../../daemon/server.js";
import { warningsOfTwoLeaders } from "../../daemon/standby.js";
import { formatResources } from "../../model/format.js";
import { InputError, messageOf, type Problem } from "../../model/problems.js";
import type { Snapshot } from "../../model/snapshot.js";
import { accepts, canHost } from "../../planner/policy/can-host.js";
import { targetsRuledOut, unmatchedTeams } from "../../planner/policy/promises.js";
import type { PoolEntry, PoolSpec } from "../../ports/pool-spec.js";
import type { Staffing } from "../../ports/queues.js";
import { parseState } from "../../scaler/state/stored-state.js";

const MIN_TOKEN_LENGTH = 16;

export interface Finding extends Problem {
  /** The fault is in a file or a flag, rather than in a service. */
  readonly isBadInput?: boolean;
}

export interface Findings {
  readonly findings: readonly Finding[];
  readonly pools: readonly PoolEntry[];
  /** Unset when the cluster could not be read. */
  readonly snapshot: Snapshot | undefined;
}

const warning = (message: string): Finding => ({ severity: "warning", message });
const failure = (message: string): Finding => ({ severity: "error", message });
const badInput = (message: string): Finding => ({ ...failure(message), isBadInput: true });

/** One check that throws must not hide the others. */
async function guarded(check: () => Promise<readonly Finding[]>): Promise<readonly Finding[]> {
  return check().catch((error) => [(error instanceof InputError ? badInput : failure)(messageOf(error))]);
}

async function checkServer({ server }: Settings): Promise<Finding[]> {
  readTls(server);
  if (isLoopback(server.host) || server.token === undefined) return [];
  const risks = [
    server.token.length < MIN_TOKEN_LENGTH && `server.token is short: give it ${MIN_TOKEN_LENGTH} characters or more`,
    !server.tls && "without server.tls-cert-file, tokens cross the network unencrypted",
  ];
  return risks.flatMap((risk) => (risk ? [warning(risk)] : []));
}

async function checkStateFolder({ stateDir }: Settings): Promise<Finding[]> {
  let folder = stateDir;
  while (!existsSync(folder)) folder = dirname(folder);
  if (!statSync(folder).isDirectory()) return [badInput(`state.dir ${stateDir} cannot be used: ${folder} is a file`)];
  try {
    accessSync(folder, constants.W_OK);
    return [];
  } catch (error) {
    return [failure(`state.dir ${stateDir} cannot be written: ${systemCause(error)}`)];
  }
}

async function checkState(settings: Settings): Promise<Finding[]> {
  const leadership = await openLeadership(settings);
  try {
    const problems = await leadership.check();
    if (problems.length > 0) return problems;
    const { value } = await leadership.store.read();
    return value === undefined || parseState(value)
      ? []
      : [warning("the stored state is damaged, and will be set aside")];
  } finally {
    await leadership.close();
  }
}

function checkPools(entries: readonly PoolEntry[], folder: PoolsFolder): Finding[] {
  const findings = entries.flatMap(({ name, spec, excluded }) =>
    spec && excluded ? [failure(`pool ${name}: ${excluded}`)] : [],
  );
  for (const { spec, batches } of folder.files()) {
    for (const { name, input } of batches.filter((batch) => !existsSync(batch.input))) {
      findings.push(
        warning(`pool ${spec.name}: the input of the scheduled batch ${name}, ${input}, does not exist yet`),
      );
    }
  }
  return [...folder.problems().map(badInput), ...folder.warnings().map(warning), ...findings];
}

function checkNodeNames({ scaler }: Settings, { nodes }: Snapshot): Finding[] {
  const selected = new Set(nodes.flatMap(({ id, name }) => [id, name]));
  const absent = scaler.nodes.names.filter((name) => !selected.has(name));
  return absent.map((name) => warning(`cluster.nodes names "${name}", but selects no such node`));
}

function checkFit({ nodes, pools }: Snapshot): Finding[] {
  if (!nodes.some(({ eligible }) => eligible)) return [warning("no node takes workers; see cluster.nodes")];
  return pools.flatMap((pool) => {
    const candidates = nodes.filter((node) => accepts(node, pool));
    if (pool.excluded || candidates.some((node) => canHost(node, pool))) return [];
    const cause =
      candidates.length === 0 ? "meets its labels and constraints" : `has ${formatResources(pool.shape)} for it`;
    return [warning(`pool ${pool.name}: no node ${cause}, so it gets no worker`)];
  });
}

async function checkCluster(settings: Settings, specs: readonly PoolSpec[]): Promise<Finding[]> {
  const cluster = await openCluster(settings, { readOnly: true });
  return cluster.check(specs).finally(() => cluster.close());
}

function staffingIn({ pools, workers }: Snapshot): Staffing {
  const staffing = new Map(pools.map(({ name }) => [name, { workers: [] as string[], isStuck: false }]));
  for (const { id, pool, state } of workers) if (state !== "waiting") staffing.get(pool)?.workers.push(id);
  return staffing;
}

/** Settings, pools, connections and permissions. Changes nothing and never rejects. */
export async function findProblems({ settings, errors, unreliableKeys }: Inspection): Promise<Findings> {
  const folder = new PoolsFolder(settings);
  let pools: readonly PoolEntry[] = [];
  const inPools = await guarded(async () => {
    pools = await folder.read(Date.now());
    return pools.length === 0 ? [warning(`there are no pools in ${settings.poolsDir}`)] : checkPools(pools, folder);
  });
  const specs = pools.flatMap(({ spec }) => spec ?? []);

  // A setting that is wrong has its default, which would send a check to the wrong service.
  const isSound = (...prefixes: string[]): boolean =>
    ![...unreliableKeys].some((key) => prefixes.some((prefix) => key.startsWith(prefix)));
  const observing = isSound("cluster.", "queues.")
    ? observeOnce(settings, { read: async () => pools }).catch(() => undefined)
    : Promise.resolve(undefined);
  const staffing = observing.then((found) => found?.snapshot && staffingIn(found.snapshot));
  const checks = [
    checkServer,
    checkStateFolder,
    ...(isSound("cluster.") ? [() => checkCluster(settings, specs)] : []),
    ...(isSound("queues.", "tasks.store") ? [() => checkQueues(settings, specs, { staffing })] : []),
    ...(isSound("cluster.", "tasks.store", "leader.") ? [checkState] : []),
  ];
  const [inServices, seen] = await Promise.all([
    Promise.all(checks.map((check) => guarded(() => check(settings)))).then((found) => found.flat()),
    observing,
  ]);
  const snapshot = seen?.snapshot;
  const isExplained = inServices.some(({ severity }) => severity === "error");
  const unexplained = isExplained ? [] : (seen?.status.warnings ?? []);
  const inSnapshot = snapshot
    ? [...checkNodeNames(settings, snapshot), ...checkFit(snapshot)]
    : unexplained.map(failure);
  const promises = [
    ...unmatchedTeams(settings.scaler.teams, specs),
    ...targetsRuledOut(specs, settings.scaler.intervalMs),
  ];
  const all = [
    ...errors.map(badInput),
    ...[...settings.warnings, ...warningsOfTwoLeaders(settings)].map(warning),
    ...inPools,
    ...promises.map(warning),
    ...inServices,
    ...inSnapshot,
  ];
  return { findings: [...new Map(all.map((finding) => [finding.message, finding])).values()], pools, snapshot };
}
