import { formatTimeOfDay } from "../../model/clock-text.js";
import { counted, formatDuration } from "../../model/format.js";
import type { Overview } from "../dashboard-data.js";
import { isFailing, staleForMs } from "../trouble.js";
import type { Polled } from "./daemon.js";

const SHOWN_WARNINGS = 3;

type Mark = readonly [tone: string, text: string];

function health({ data, error }: Polled<Overview>): Mark[] {
  if (error) return [["bad", "Unreachable"]];
  if (!data) return [["muted", "Connecting"]];
  const { role, iteratedAtMs, paused, pools } = data.status;
  if (role === "standby") return [["muted", "Standby"]];
  if (iteratedAtMs === null) return [["warning", "Waiting for the cluster"]];
  if (staleForMs(data)) return [["bad", "Stalled"]];
  if (role === "dry-run") return [["warning", "Dry run"]];
  const some = (tone: string, { length }: readonly unknown[], state: string): Mark[] =>
    length > 0 ? [[tone, `${length} of ${counted(pools.length, "pool")} ${state}`]] : [];
  const pausedPools = pools.filter((pool) => pool.paused);
  const marks = [
    ...some("bad", pools.filter(isFailing), "failing"),
    ...(paused ? [["warning", "Paused"] as const] : some("warning", pausedPools, "paused")),
  ];
  return marks.length > 0 ? marks : [["good", "Live"]];
}

export function Health(polled: Polled<Overview>) {
  return (
    <div class="healths" role="status">
      {health(polled).map(([tone, text]) => (
        <span key={text} class={`health ${tone}`}>
          {text}
        </span>
      ))}
    </div>
  );
}

export function Notices({ data, error }: Polled<Overview>) {
  if (error) {
    const shown = data ? ` What you see is from ${formatTimeOfDay(data.nowMs, "seconds")}.` : "";
    return (
      <p class="notice bad" role="alert">
        <b>No contact:</b> {error}.{shown} This page keeps trying.
      </p>
    );
  }
  if (!data) return null;
  const { role, paused, warnings } = data.status;
  const ageMs = staleForMs(data);
  const warning = (text: string) => (
    <p key={text} class="notice warning">
      {text}
    </p>
  );
  return (
    <>
      {role === "standby" && (
        <p class="notice">
          <b>This daemon is a standby.</b> If another one leads, open its dashboard to see and steer the pools. This one
          takes over as soon as it can get the lease.
        </p>
      )}
      {role === "dry-run" && (
        <p class="notice">
          <b>Dry run.</b> The daemon plans and keeps its history, but starts and stops nothing.
        </p>
      )}
      {paused && (
        <p class="notice warning">
          <b>All pools are paused.</b> Their workers go on, and no pool is resized until you resume. Resuming all also
          resumes those that were paused one by one.
        </p>
      )}
      {ageMs !== undefined && (
        <p class="notice bad">
          <b>No iteration has seen the cluster for {formatDuration(ageMs)}.</b> Nothing is scaled meanwhile.
        </p>
      )}
      {warnings.slice(0, SHOWN_WARNINGS).map(warning)}
      {warnings.length > SHOWN_WARNINGS && (
        <details>
          <summary>More warnings ({warnings.length - SHOWN_WARNINGS})</summary>
          {warnings.slice(SHOWN_WARNINGS).map(warning)}
        </details>
      )}
    </>
  );
}
