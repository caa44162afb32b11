import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { PoolStatus } from "../../scaler/api.js";
import type { Overview } from "../dashboard-data.js";
import { Batches } from "./batches.js";
import { NodeMap } from "./charts/node-map.js";
import { DISTINCT_COLORS, poolColors } from "./charts/palette.js";
import { ClusterControls, type ControlAccess } from "./controls.js";
import { type Polled, UNAUTHORIZED, usePolled } from "./daemon.js";
import { Decisions } from "./decisions.js";
import { History } from "./history.js";
import { NodeGroups } from "./node-groups.js";
import { Health, Notices } from "./notices.js";
import { byName, Pools } from "./pools.js";
import { Section } from "./section.js";
import { SignIn } from "./sign-in.js";
import { Teams } from "./teams.js";
import { Totals } from "./totals.js";

/** A large cluster's overview is heavy for the daemon and the page, so it is fetched less often. */
const pauseMs = (last?: Overview): number => Math.min(5000, 1000 + (last?.nodes.length ?? 0) * 4);

/** Where the distinct colours do not go round, they go to the busiest pools, which are those that the charts draw. */
function colorOrder(pools: readonly PoolStatus[]): string[] {
  const busier = (a: PoolStatus, b: PoolStatus): number =>
    pools.length > DISTINCT_COLORS ? b.target - a.target || (b.ready ?? 0) - (a.ready ?? 0) : 0;
  return pools.toSorted((a, b) => busier(a, b) || byName(a.name, b.name)).map(({ name }) => name);
}

export function App() {
  const [signingIn, setSigningIn] = useState(false);
  const [opened, setOpened] = useState<string>();
  useLayoutEffect(() => addEventListener(UNAUTHORIZED, () => setSigningIn(true)), []);
  const query = opened === undefined ? "" : `?${new URLSearchParams({ pool: opened })}`;
  const polled = usePolled<Overview>(`api/dashboard/overview${query}`, pauseMs);
  const { data, error, locked, refresh } = polled;
  const closeSignIn = (): void => {
    setSigningIn(false);
    refresh();
  };
  const access: ControlAccess = { enabled: !error && data?.status.role === "leader", onDone: refresh };

  return (
    <>
      <header class="top">
        <img src="assets/icon.svg" alt="" width="22" height="22" />
        <h1>Poolwright</h1>
        {!locked && <Health {...polled} />}
        {data && <ClusterControls status={data.status} access={access} />}
      </header>
      <main>
        {signingIn && <SignIn optional={data !== undefined && !locked} onClose={closeSignIn} />}
        {!locked && <Notices {...polled} />}
        <Page polled={polled} access={access} opened={opened} onOpen={setOpened} />
      </main>
    </>
  );
}

interface PageProps {
  readonly polled: Polled<Overview>;
  readonly access: ControlAccess;
  readonly opened: string | undefined;
  readonly onOpen: (pool: string | undefined) => void;
}

function Page({ polled, access, opened, onOpen }: PageProps) {
  const { data: overview, error } = polled;
  const names = overview?.status.pools.map(({ name }) => name).sort(byName) ?? [];
  const colorOf = useMemo(() => poolColors(colorOrder(overview?.status.pools ?? [])), [JSON.stringify(names)]);
  const chosen = names.find((name) => name === opened);
  useLayoutEffect(() => {
    if (chosen !== opened) onOpen(undefined);
  }, [chosen, opened]);

  if (!overview || overview.status.role === "standby" || overview.status.iteratedAtMs === null) return null;
  return (
    <div class={error ? "sections outdated" : "sections"}>
      <Totals overview={overview} />
      <Pools overview={overview} colorOf={colorOf} access={access} chosen={chosen} onChoose={onOpen} />
      <Teams status={overview.status} />
      <Batches colorOf={colorOf} />
      <History colorOf={colorOf} chosen={chosen} />
      <div class="pair">
        <Section title="Nodes">
          <NodeGroups status={overview.status} />
          <NodeMap nodes={overview.nodes} colorOf={colorOf} highlight={chosen} />
        </Section>
        <Decisions overview={overview} colorOf={colorOf} chosen={chosen} />
      </div>
    </div>
  );
}
