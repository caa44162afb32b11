import { NodeMap } from "../../../src/server/browser/charts/node-map.js";
import type { ColorOf } from "../../../src/server/browser/charts/palette.js";
import { nodeUsage } from "../../../src/server/node-usage.js";
import type { ReportRun } from "../data.js";

const byId = new Intl.Collator("en", { numeric: true }).compare;

/** The cluster exactly as it was at one time. */
export function RunNodes({ run, colorOf, timeS }: { run: ReportRun; colorOf: ColorOf; timeS: number }) {
  const { pools, timeline, makespan } = run;
  const covers = (fromS: number, untilS = Number.POSITIVE_INFINITY): boolean => fromS <= timeS && timeS < untilS;
  const nodes = timeline.nodes.filter(({ fromS, untilS }) => covers(fromS, untilS)).map(({ node }) => node);
  const workers = timeline.workers.flatMap(([node, index, fromS, untilS = makespan]) => {
    const pool = pools[index];
    return pool && covers(fromS, untilS) ? { pool: pool.name, node, shape: pool.shape } : [];
  });
  nodes.sort((a, b) => byId(a.id, b.id));
  return (
    <figure class="chart">
      <figcaption>Nodes</figcaption>
      <NodeMap nodes={nodeUsage(nodes, workers, pools)} colorOf={colorOf} />
    </figure>
  );
}
