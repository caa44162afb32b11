import type { Status } from "../../scaler/api.js";
import { describeTeam } from "../phrases.js";
import { Section } from "./section.js";

export function Teams({ status: { teams } }: { status: Status }) {
  if (!teams) return null;
  return (
    <Section title="Teams">
      <dl class="teams">
        {teams.map((team) => (
          <div key={team.name}>
            <dt>{team.name}</dt>
            <dd class="bar" aria-hidden="true">
              <i class="state busy" style={{ width: `${100 * Math.min(1, team.use)}%` }} />
              {team.share > 0 && <i class="state target" style={{ left: `${100 * team.share}%` }} />}
            </dd>
            <dd class="muted">{describeTeam(team)}</dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}
