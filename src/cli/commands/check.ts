import { unknownName } from "../../config/parsing/nearest.js";
import { parseName, parseTimeout } from "../../config/parsing/values.js";
import { inspectSettings, type Settings } from "../../config/settings/settings.js";
import { counted } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import { type DrillOutcome, runDrill } from "../check/drill.js";
import { type Findings, findProblems } from "../check/findings.js";
import { defineCommand } from "../command.js";
import { flagValue } from "../flag-values.js";
import { settingSources, settingsFlags } from "../settings-flags.js";
import { jsonFlag, print, printJson, tell } from "../text/output.js";

async function drill(
  name: string,
  settings: Settings,
  found: Findings,
  drainTimeoutMs?: number,
): Promise<DrillOutcome> {
  const { pools, snapshot } = found;
  const entry = pools.find((pool) => pool.name === name);
  const names = pools.map((pool) => pool.name);
  if (!entry) throw new InputError(`--drill: ${unknownName("pool", name, names)}`);
  if (!entry.spec || !snapshot) return { drained: false, message: "the drill must wait until those errors are mended" };
  const interruption = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interruption.abort());
  return runDrill({
    settings,
    spec: entry.spec,
    snapshot,
    drainTimeoutMs,
    signal: interruption.signal,
    onProgress: tell,
  });
}

export const command = defineCommand({
  command: "check",
  describe: "Check settings, pools, connections and permissions",
  builder: (yargs) =>
    yargs
      .options({ ...settingsFlags, ...jsonFlag })
      .option("drill", {
        type: "string",
        requiresArg: true,
        coerce: flagValue("--drill", parseName),
        describe: "Also start one worker of this pool, pill it, and report whether it drained",
      })
      .option("drill-timeout", {
        type: "string",
        implies: "drill",
        coerce: flagValue("--drill-timeout", parseTimeout),
        describe: "How long that worker has to drain",
        defaultDescription: "three task times, and at least 30s",
      }),
  async handler(flags) {
    const inspection = inspectSettings(settingSources(flags));
    const found = await findProblems(inspection);
    const { findings, pools, snapshot } = found;
    for (const { severity, message } of findings) tell(`${severity}: ${message}`);

    const canDrill = flags.drill !== undefined && inspection.errors.length === 0;
    const drilled = canDrill
      ? await drill(flags.drill ?? "", inspection.settings, found, flags.drillTimeout)
      : undefined;
    if (drilled?.drained === false) tell(`error: ${drilled.message}`);
    else if (drilled && !flags.json) print(drilled.message);

    const errors =
      findings.filter(({ severity }) => severity === "error").length + (drilled?.drained === false ? 1 : 0);
    const problems = findings.map(({ severity, message }) => ({ severity, message }));
    if (flags.json) printJson({ ok: errors === 0, problems, drill: drilled });
    const summary = `check found ${counted(errors, "error")}`;
    if (errors > 0) throw findings.some(({ isBadInput }) => isBadInput) ? new InputError(summary) : new Error(summary);
    const scope = `${counted(pools.length, "pool")} on ${counted(snapshot?.nodes.length ?? 0, "node")}`;
    if (!flags.json)
      print(`OK: ${scope}${findings.length > 0 ? `, with ${counted(findings.length, "warning")}` : ""}.`);
  },
});
