import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Overview } from "../dashboard-data.js";
import { Batches } from "./batches.js";
import { NodeMap } from "./charts/node-map.js";
import { poolColors } from "./charts/palette.js";
import { type ControlAccess, ControlButton } from "./controls.js";
import { type Polled, UNAUTHORIZED, usePolled } from "./daemon.js";
import { Decisions } from "./decisions.js";
import { History } from "./history.js";
import { Health, Notices } from "./notices.js";
import { byName, Pools } from "./pools.js";
import { Section } from "./section.js";
import { SignIn } from "./sign-in.js";
import { Totals } from "./totals.js";

/** A large cluster's overview is heavy for the daemon and the page, so it is fetched less often. */
const pauseMs = (last?: Overview): number => Math.min(5000, 1000 + (last?.nodes.length ?? 0) * 4);

export function App() {
  const [locked, setLocked] = useState(false);
  useLayoutEffect(() => addEventListener(UNAUTHORIZED, () => setLocked(true)), []);
  const polled = usePolled<Overview>("api/dashboard/overview", pauseMs);
  const { data, error, refresh } = polled;
  const signedIn = (): void => {
    setLocked(false);
    refresh();
  };
  const access: ControlAccess = { enabled: !error && data?.status.role === "leader", onDone: refresh };

  return (
    <>
      <header class="top">
        <img src="assets/icon.svg" alt="" width="22" height="22" />
        <h1>Poolwright</h1>
        {!locked && <Health {...polled} />}
        {data && (
          <ControlButton control={{ type: data.status.paused ? "resume" : "pause" }} access={access}>
            {data.status.paused ? "Resume all" : "Pause all"}
          </ControlButton>
        )}
      </header>
      <main>
        {locked ? <SignIn onDone={signedIn} /> : <Notices {...polled} />}
        <Page polled={polled} access={access} />
      </main>
    </>
  );
}

function Page({ polled, access }: { polled: Polled<Overview>; access: ControlAccess }) {
  const { data: overview, error } = polled;
  const [opened, setOpened] = useState<string>();
  const names = overview?.status.pools.map(({ name }) => name).sort(byName) ?? [];
  const colorOf = useMemo(() => poolColors(names), [JSON.stringify(names)]);
  const chosen = names.find((name) => name === opened);

  if (!overview || overview.status.role === "standby") return null;
  return (
    <div class={error ? "sections outdated" : "sections"}>
      <Totals overview={overview} />
      <Pools overview={overview} colorOf={colorOf} access={access} chosen={chosen} onChoose={setOpened} />
      <Batches colorOf={colorOf} />
      <History colorOf={colorOf} chosen={chosen} />
      <div class="pair">
        <Section title="Nodes">
          <NodeMap nodes={overview.nodes} colorOf={colorOf} highlight={chosen} />
        </Section>
        <Decisions overview={overview} colorOf={colorOf} chosen={chosen} />
      </div>
    </div>
  );
}
