import { formatCount, formatDuration } from "../../model/format.js";
import { causeOf } from "../../tasks/rules/record.js";
import { type BatchProgress, type BatchStatus, failureSubject } from "../../tasks/rules/status.js";
import type { ColorOf } from "./charts/palette.js";
import { usePolled } from "./daemon.js";
import { Section } from "./section.js";

const SHOWN_RUNNING = 20;
const SHOWN_ENDED = 3;
const SHOWN_FAILURES = 5;

export function Batches({ colorOf }: { colorOf: ColorOf }) {
  const { data } = usePolled<{ batches: BatchProgress[] }>("v1/batches", () => 2000);
  const all = data?.batches.toSorted((a, b) => b.createdAtMs - a.createdAtMs) ?? [];
  const shown = [
    ...all.filter(({ endedAtMs }) => endedAtMs === null).slice(0, SHOWN_RUNNING),
    ...all
      .filter(({ endedAtMs }) => endedAtMs !== null)
      .sort((a, b) => Number(b.endedAtMs) - Number(a.endedAtMs))
      .slice(0, SHOWN_ENDED),
  ];
  if (shown.length === 0) return null;
  const more = all.length > shown.length && (
    <span class="muted">{all.length - shown.length} more in poolwright batch status</span>
  );
  return (
    <Section title="Batches" tools={more}>
      <ul class="batches">
        {shown.map((batch) => (
          <Batch key={batch.id} batch={batch} color={colorOf(batch.pool)} />
        ))}
      </ul>
    </Section>
  );
}

function Batch({ batch, color }: { batch: BatchProgress; color: string }) {
  const { id, name, pool, state, total, done, timeLeftMs, stragglers, warnings } = batch;
  const counts = (["assigned", "open", "blocked", "failed"] as const)
    .filter((kind) => batch[kind] > 0)
    .map((kind) => `${formatCount(batch[kind])} ${kind}`);
  const left = state === "running" && timeLeftMs !== null ? [`about ${formatDuration(timeLeftMs)} left`] : [];
  return (
    <li>
      <div class="tools">
        <b>{name ?? id}</b>
        <span class="muted">in {pool}</span>
        <span class={batch.failed > 0 ? "chip bad" : "chip"}>{state}</span>
        <span class="muted">
          {[`${formatCount(done)} of ${formatCount(total)} done`, ...counts, ...left].join(" · ")}
        </span>
      </div>
      <div
        class="bar"
        role="progressbar"
        aria-label={name ?? id}
        aria-valuemax={total}
        aria-valuenow={done}
        style={{ color }}
      >
        {(["done", "failed", "assigned"] as const).map((kind) => (
          <i key={kind} class={`state ${kind}`} style={{ width: `${(100 * batch[kind]) / Math.max(1, total)}%` }} />
        ))}
      </div>
      {batch.failed > 0 && <Failures batch={batch} />}
      {stragglers.length > 0 && (
        <p class="warning">
          Stragglers:{" "}
          {stragglers
            .map((one) => `package ${one.package} on ${one.nodeName ?? one.node} for ${formatDuration(one.runningMs)}`)
            .join(", ")}
        </p>
      )}
      {warnings.map(({ kind, message }) => (
        <p key={kind} class="warning">
          Warning: {message}.
        </p>
      ))}
    </li>
  );
}

/** The list of batches has only counts, so the causes are fetched for those that have failures. */
function Failures({ batch: { id, failed } }: { batch: BatchProgress }) {
  const { data } = usePolled<BatchStatus>(`v1/batches/${encodeURIComponent(id)}`, () => 5000);
  const shown = data?.failures.slice(0, SHOWN_FAILURES) ?? [];
  return (
    <>
      {shown.map((failure) => (
        <p key={failure.package} class="bad">
          Failed: {failureSubject(failure)}: {causeOf(failure.error)}
        </p>
      ))}
      {shown.length > 0 && failed > shown.length && (
        <p class="muted">
          {formatCount(failed - shown.length)} more in poolwright batch status {id}
        </p>
      )}
    </>
  );
}
