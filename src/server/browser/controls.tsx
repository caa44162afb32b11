import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatDuration } from "../../model/format.js";
import { messageOf } from "../../model/problems.js";
import type { Control, PoolStatus } from "../../scaler/api.js";
import type { Overview } from "../dashboard-data.js";
import { request } from "./daemon.js";

const PIN_SPANS_MS = [0.25, 1, 4, 12, 24, 168].map((hours) => hours * 3_600_000);

export interface ControlAccess {
  /** Only a leader that answers takes controls. */
  readonly enabled: boolean;
  readonly onDone: () => void;
}

/** Gives a function that sends a control, and what to show if that failed. */
function useControl({ onDone }: ControlAccess): [send: (control: Control) => void, failure: ComponentChildren] {
  const [message, setMessage] = useState<string>();
  const send = (control: Control): void => {
    setMessage(undefined);
    request("api/controls", control).then(onDone, (error) => setMessage(messageOf(error)));
  };
  const failure = message && (
    <span class="bad" role="alert">
      Not done: {message}
    </span>
  );
  return [send, failure];
}

interface ControlButtonProps {
  readonly control: Control;
  readonly access: ControlAccess;
  /** Asked first, for a control that cannot be undone. */
  readonly question?: string;
  readonly children: string;
}

export function ControlButton({ control, access, question, children }: ControlButtonProps) {
  const [send, failure] = useControl(access);
  const click = (): void => {
    if (question === undefined || confirm(question)) send(control);
  };
  return (
    <>
      <button type="button" disabled={!access.enabled} onClick={click}>
        {children}
      </button>
      {failure}
    </>
  );
}

interface PoolControlsProps {
  readonly pool: PoolStatus;
  readonly overview: Overview;
  readonly access: ControlAccess;
}

export function PoolControls(props: PoolControlsProps) {
  const { pool, access } = props;
  const { name } = pool;
  return (
    <div class="tools controls">
      <ControlButton control={{ type: pool.paused ? "resume" : "pause", pool: name }} access={access}>
        {pool.paused ? "Resume" : "Pause"}
      </ControlButton>
      <ControlButton
        control={{ type: "roll", pool: name }}
        access={access}
        question={`Replace every worker of ${name}, a few at a time? Each finishes its task first.`}
      >
        Roll workers
      </ControlButton>
      {pool.errorMode && (
        <ControlButton control={{ type: "clear-error", pool: name }} access={access}>
          Clear error mode
        </ControlButton>
      )}
      <PinForm {...props} />
      {pool.pin && (
        <ControlButton control={{ type: "unpin", pool: name }} access={access}>
          Unpin
        </ControlButton>
      )}
    </div>
  );
}

function PinForm({ pool, overview, access }: PoolControlsProps) {
  const [send, failure] = useControl(access);
  const [workers, setWorkers] = useState(String(pool.pin?.workers ?? pool.target));
  const [spanMs, setSpanMs] = useState(3_600_000);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    send({ type: "pin", pool: pool.name, workers: Number(workers), untilMs: overview.nowMs + spanMs });
  };
  return (
    <form class="tools" onSubmit={submit}>
      <label>
        Pin at{" "}
        <input
          type="number"
          min="0"
          required
          value={workers}
          onInput={(event) => setWorkers(event.currentTarget.value)}
        />
      </label>
      <label>
        for{" "}
        <select value={spanMs} onChange={(event) => setSpanMs(Number(event.currentTarget.value))}>
          {PIN_SPANS_MS.map((ms) => (
            <option key={ms} value={ms}>
              {formatDuration(ms)}
            </option>
          ))}
        </select>
      </label>
      <button type="submit" disabled={!access.enabled}>
        Pin
      </button>
      {failure}
    </form>
  );
}
