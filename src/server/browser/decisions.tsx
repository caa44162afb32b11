import { formatMoment } from "../../model/clock-text.js";
import type { Overview } from "../dashboard-data.js";
import { describeAction } from "../phrases.js";
import { Name } from "./charts/name.js";
import type { ColorOf } from "./charts/palette.js";
import { Section } from "./section.js";

const ALARMING = ["killed", "failed", "lost", "preempted", "error-mode-began"];

interface DecisionsProps {
  readonly overview: Overview;
  readonly colorOf: ColorOf;
  readonly chosen: string | undefined;
}

export function Decisions({ overview: { actions, nowMs }, colorOf, chosen }: DecisionsProps) {
  const shown = actions.filter(({ value }) => chosen === undefined || value.pool === chosen);
  return (
    <Section title="Recent decisions" about={chosen}>
      {shown.length === 0 ? (
        <p class="empty">No worker was started or stopped lately.</p>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the list scrolls, so the keyboard must reach it
        <ol class="decisions" tabIndex={0} aria-label="Decisions, newest first">
          {shown.map(({ id, atMs, value: action }) => (
            <li key={id}>
              <time class="muted">{formatMoment(atMs, nowMs, "seconds")}</time>
              <div class="what">
                <i class="swatch" style={{ background: colorOf(action.pool) }} />
                <b>
                  <Name>{action.pool}</Name>
                </b>
                <span class={ALARMING.includes(action.kind) ? "bad" : undefined}>{describeAction(action)}</span>
                {action.decision !== undefined && (
                  <span class="muted plan" title={`poolwright replay ${action.decision}`}>
                    plan {action.decision}
                  </span>
                )}
              </div>
              <p class="muted">{action.reason}</p>
            </li>
          ))}
        </ol>
      )}
    </Section>
  );
}
