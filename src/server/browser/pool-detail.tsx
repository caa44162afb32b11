import type { PoolStatus } from "../../scaler/api.js";
import type { Overview } from "../dashboard-data.js";
import { explain, type Fact } from "../explanation.js";
import { type ControlAccess, PoolControls } from "./controls.js";

interface PoolDetailProps {
  readonly pool: PoolStatus;
  readonly overview: Overview;
  readonly access: ControlAccess;
}

export function PoolDetail({ pool, overview, access }: PoolDetailProps) {
  const { status, nowMs, shapes } = overview;
  const shape = shapes.find((one) => one.pool === pool.name)?.shape;
  const { headline, causes, estimates } = explain(pool, { status, nowMs, shape });
  return (
    <section class="explanation" aria-label={`Explanation of ${pool.name}`}>
      <div>
        <h3>{pool.name}</h3>
        <p class="headline">{headline}</p>
        <Facts facts={causes} />
      </div>
      <Facts facts={estimates} />
      <PoolControls pool={pool} overview={overview} access={access} />
    </section>
  );
}

function Facts({ facts }: { facts: readonly Fact[] }) {
  return (
    <dl class="facts">
      {facts.map(([label, text]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{text}</dd>
        </div>
      ))}
    </dl>
  );
}
