import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { nextTimeOfDayMs } from "../../model/clock-text.js";
import { formatDuration } from "../../model/format.js";
import { messageOf } from "../../model/problems.js";
import type { Control, PoolStatus, Status } from "../../scaler/api.js";
import type { Overview } from "../dashboard-data.js";
import type { Tone } from "../trouble.js";
import { isUnauthorized, Refused, request } from "./daemon.js";

const SLOW_ANSWER_MS = 3000;
const PIN_SPANS_MS = [0.25, 1, 4, 12, 24, 168].map((hours) => hours * 3_600_000);

export interface ControlAccess {
  /** Only a leader that answers takes controls. */
  readonly enabled: boolean;
  readonly onDone: () => void;
}

/** Gives a function that sends a control, and what to show while its fate is unknown or if it failed. */
function useControl({ onDone }: ControlAccess): [send: (control: Control) => void, outcome: ComponentChildren] {
  const [outcome, setOutcome] = useState<{ tone: Tone; text: string }>();
  const isPending = useRef(false);
  const send = async (control: Control): Promise<void> => {
    if (isPending.current) return;
    isPending.current = true;
    setOutcome(undefined);
    const text = "No answer yet. The daemon may still carry this out.";
    const slow = setTimeout(() => setOutcome({ tone: "warning", text }), SLOW_ANSWER_MS);
    try {
      await request("api/controls", control);
      setOutcome(undefined);
      onDone();
    } catch (error) {
      const fate = error instanceof Refused && error.status !== 500 ? "Not done" : "It may or may not have been done";
      // The sign-in dialog says its own.
      setOutcome(isUnauthorized(error) ? undefined : { tone: "bad", text: `${fate}: ${messageOf(error)}` });
    }
    clearTimeout(slow);
    isPending.current = false;
  };
  const shown = outcome && (
    <span class={`outcome ${outcome.tone}`} role="alert">
      {outcome.text}
    </span>
  );
  return [send, shown];
}

interface ControlButtonProps {
  readonly control: Control;
  readonly access: ControlAccess;
  /** Asked first, for a control that cannot be undone. */
  readonly question?: string;
  readonly children: string;
}

function ControlButton({ control, access, question, children }: ControlButtonProps) {
  const [send, outcome] = useControl(access);
  const click = (event: MouseEvent): void => {
    // By the second click of a double click, the button under the pointer may do the opposite.
    if (event.detail > 1) return;
    if (question === undefined || confirm(question)) send(control);
  };
  return (
    <>
      <button type="button" disabled={!access.enabled} onClick={click}>
        {children}
      </button>
      {outcome}
    </>
  );
}

/** Two buttons, not one that toggles: resuming all also ends the pauses of single pools, which no click brings back. */
export function ClusterControls({ status, access }: { status: Status; access: ControlAccess }) {
  return (
    <div class="tools cluster-controls">
      {(status.paused || status.pools.some(({ paused }) => paused)) && (
        <ControlButton control={{ type: "resume" }} access={access}>
          Resume all
        </ControlButton>
      )}
      <ControlButton control={{ type: "pause" }} access={{ ...access, enabled: access.enabled && !status.paused }}>
        Pause all
      </ControlButton>
    </div>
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
      {(pool.errorMode || pool.limit === "roll-halted") && (
        <ControlButton control={{ type: "clear-error", pool: name }} access={access}>
          {pool.errorMode ? "Clear error mode" : "Try the release again"}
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

function PinForm({ pool, overview: { nowMs }, access }: PoolControlsProps) {
  const [send, outcome] = useControl(access);
  const [workers, setWorkers] = useState(String(pool.pin?.workers ?? pool.target));
  /** 0 stands for a time of day. */
  const [spanMs, setSpanMs] = useState(3_600_000);
  const [timeOfDay, setTimeOfDay] = useState("18:00");
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const untilMs = spanMs > 0 ? nowMs + spanMs : nextTimeOfDayMs(timeOfDay, nowMs);
    send({ type: "pin", pool: pool.name, workers: Number(workers), untilMs });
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
      <select aria-label="How long" value={spanMs} onChange={(event) => setSpanMs(Number(event.currentTarget.value))}>
        {PIN_SPANS_MS.map((ms) => (
          <option key={ms} value={ms}>
            for {formatDuration(ms)}
          </option>
        ))}
        <option value={0}>until</option>
      </select>
      {spanMs === 0 && (
        <input
          type="time"
          aria-label="Time of day"
          required
          value={timeOfDay}
          onInput={(event) => setTimeOfDay(event.currentTarget.value)}
        />
      )}
      <button type="submit" disabled={!access.enabled}>
        Pin
      </button>
      {outcome}
    </form>
  );
}
