import type { Status } from "../../scaler/api.js";
import { describeTeam } from "../phrases.js";
import { Section } from "./section.js";

const percent = (fraction: number): string => `${100 * Math.min(1, fraction)}%`;

export function Teams({ status: { teams } }: { status: Status }) {
  if (!teams) return null;
  return (
    <Section title="Teams">
      <dl class="teams">
        {teams.map((team) => (
          <div key={team.name}>
            <dt>{team.name}</dt>
            <dd class="bar" aria-hidden="true">
              <i class="state busy" style={{ width: percent(team.use) }} />
              {team.max !== null && <i class="state barred" style={{ left: percent(team.max) }} />}
              {team.share > 0 && <i class="state target" style={{ left: percent(team.share) }} />}
            </dd>
            <dd class="muted">{describeTeam(team)}</dd>
          </div>
        ))}
      </dl>
      <ul class="legend team-legend">
        <li>
          <i class="swatch workers" /> in use
        </li>
        <li>
          <i class="swatch state target" /> guaranteed share
        </li>
        <li>
          <i class="swatch stranded" /> beyond its max
        </li>
      </ul>
    </Section>
  );
}
