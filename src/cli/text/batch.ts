import { MultiBar, type SingleBar } from "cli-progress";
import { counted, formatDuration } from "../../model/format.js";
import { type BatchProgress, type BatchStatus, failureSubject, type Straggler } from "../../tasks/rules/status.js";
import { tell } from "./output.js";

const LOG_EVERY_MS = 10_000;
const MOST_LISTED = 20;

function countsText({ blocked, open, assigned, done, failed, timeLeftMs, state }: BatchProgress): string {
  const counts = [
    ...(blocked > 0 ? [`${blocked} blocked`] : []),
    `${open} open, ${assigned} assigned, ${done} done`,
    ...(failed > 0 ? [`${failed} failed`] : []),
  ].join(", ");
  return state === "running" && timeLeftMs !== null ? `${counts}; ${formatDuration(timeLeftMs)} left` : counts;
}

function stragglerText({ package: number, attempt, worker, node, nodeName = node, runningMs }: Straggler): string {
  return `straggler: package ${number}, attempt ${attempt}, has run for ${formatDuration(runningMs)} on ${worker} (node ${nodeName})`;
}

function failureLines({ failures, failed }: BatchStatus): string[] {
  const lines = failures
    .slice(0, MOST_LISTED)
    .map((failure) => `${failureSubject(failure)} failed: ${failure.error.replaceAll("\n", "\n    ")}`);
  return failed > lines.length ? [...lines, `and ${counted(failed - lines.length, "more failed package")}`] : lines;
}

function effectLines({ unfinishedEffects }: BatchStatus): string[] {
  return unfinishedEffects.map(
    ({ key, package: number }) => `effect ${JSON.stringify(key)} of package ${number} was claimed and never finished`,
  );
}

function summaryText({ id, name, state, total, meanTimeMs, speculated, discarded, ...rest }: BatchStatus): string {
  return [
    `batch ${id}${name === null ? "" : ` (${name})`} ${state}: ${rest.done} of ${counted(total, "package")} done`,
    ...(meanTimeMs === null ? [] : [`${formatDuration(meanTimeMs)} each`]),
    ...(speculated > 0 ? [counted(speculated, "speculative attempt")] : []),
    ...(discarded > 0 ? [`${counted(discarded, "later result")} discarded`] : []),
  ].join(", ");
}

export function statusText(status: BatchStatus): string {
  return [
    summaryText(status),
    `pool ${status.pool}${status.after === null ? "" : `, after batch ${status.after}`}: ${countsText(status)}`,
    ...status.stragglers.map(stragglerText),
    ...status.warnings.map(({ message }) => `warning: ${message}`),
    ...failureLines(status),
    ...effectLines(status),
  ].join("\n");
}

export interface FailureChoices {
  readonly allowFailed?: boolean | undefined;
  readonly rejects?: string | undefined;
}

/** Shows a running batch on standard error: as a bar on a terminal, and otherwise as a line now and then. */
export class ProgressDisplay {
  // A `SingleBar` would move the cursor back over what commands have written meanwhile.
  readonly #bars = process.stderr.isTTY
    ? new MultiBar({ format: "{bar} {counts}", barsize: 24, clearOnComplete: true, linewrap: true, forceRedraw: true })
    : undefined;
  #bar: SingleBar | undefined;
  readonly #told = new Set<string>();
  #loggedAtMs = Number.NEGATIVE_INFINITY;

  readonly show = (progress: BatchProgress): void => {
    this.#tellNews(progress);
    const counts = countsText(progress);
    if (this.#bar) this.#bar.update(progress.done, { counts });
    else if (this.#bars) this.#bar = this.#bars.create(progress.total, progress.done, { counts });
    else if (performance.now() - this.#loggedAtMs >= LOG_EVERY_MS) {
      this.#loggedAtMs = performance.now();
      tell(counts);
    }
  };

  /** Takes the bar away until the next `show`. */
  clear(): void {
    if (!this.#bar) return;
    this.#bars?.remove(this.#bar);
    this.#bars?.stop();
    this.#bar = undefined;
  }

  /** Tells how the batch ended, and throws unless it is done or was allowed to fail. */
  conclude(status: BatchStatus, retryHint: string, { allowFailed, rejects }: FailureChoices): void {
    this.#tellNews(status);
    this.clear();
    for (const line of [...failureLines(status), ...effectLines(status)]) tell(line);
    const summary = summaryText(status);
    const kept = rejects === undefined ? "" : ` The input of the failed packages is in ${rejects}.`;
    if (status.state === "done") tell(summary);
    else if (status.state !== "failed") throw new Error(`${summary}. No output was written.`);
    else if (allowFailed) tell(`${summary}. The results leave out the rest.${kept}`);
    else
      throw new Error(
        `${summary}. No output was written.${kept} ${retryHint} --allow-failed takes the results so far.`,
      );
  }

  #tellNews({ warnings, stragglers }: BatchProgress): void {
    const news = [
      ...warnings.map(({ kind, message }) => [kind, `warning: ${message}`] as const),
      ...stragglers.map((straggler) => [`${straggler.package}`, stragglerText(straggler)] as const),
    ];
    for (const [subject, text] of news.filter(([subject]) => !this.#told.has(subject))) {
      this.#told.add(subject);
      this.clear();
      tell(text);
    }
  }
}
