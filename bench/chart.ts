import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { makespanBound } from "../simulator/bound/bound.js";
import { packagePath } from "../simulator/package-path.js";
import { runScenario } from "../simulator/run.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import { STRATEGIES } from "../simulator/strategies/catalog.js";
import { geometricMean } from "./figures.js";
import { SHIPPED_BATCHES } from "./shipped.js";

const FILE = "docs/images/makespan.svg";
const [WIDTH, LEFT, RIGHT, TOP, ROW] = [760, 156, 170, 68, 30];
const STYLE = `
  text { font: 14px system-ui, sans-serif; fill: #1b212b }
  .page { fill: #fff } .muted { fill: #5d6675; font-size: 12.5px } .strong { font-weight: 600 }
  .peer { fill: #aab2bf } .ours { fill: #2264b8 }
  @media (prefers-color-scheme: dark) {
    text { fill: #e5e8ed } .page { fill: #101318 } .muted { fill: #98a1b0 } .peer { fill: #5a6372 } .ours { fill: #78b0f5 }
  }`;

interface Bar {
  readonly name: string;
  /** Fractions by which the makespan exceeds the bound. */
  readonly mean: number;
  readonly worst: number;
}

function draw(bars: readonly Bar[], batches: number): string {
  const height = TOP + ROW * bars.length + 14;
  const percent = (fraction: number): string => `+${(100 * fraction).toFixed(1)}%`;
  const longest = Math.max(...bars.map(({ mean }) => mean));
  const rows = bars.map(({ name, mean, worst }, index) => {
    const [y, length] = [TOP + ROW * index, Math.round(((WIDTH - LEFT - RIGHT - 20) * mean) / longest)];
    const [bar, text] = name === "poolwright" ? ["ours", "strong"] : ["peer", ""];
    return `<text class="${text}" x="${LEFT - 10}" y="${y + 15}" text-anchor="end">${name}</text>
<rect class="${bar}" x="${LEFT}" y="${y}" width="${length}" height="20" rx="3"/>
<text x="${LEFT + length + 8}" y="${y + 15}"><tspan class="${text}">${percent(mean)}</tspan><tspan class="muted" dx="8">worst ${percent(worst)}</tspan></text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img">
<title>Time to finish over the lower bound: ${bars.map(({ name, mean }) => `${name} ${percent(mean)}`).join(", ")}</title>
<style>${STYLE}
</style>
<rect class="page" width="${WIDTH}" height="${height}" rx="8"/>
<text class="strong" x="16" y="28">Time to finish, over the lower bound (less is better)</text>
<text class="muted" x="16" y="48">Geometric mean of ${batches} simulated batches on up to 240 nodes. The other scalers are our models of them.</text>
${rows.join("\n")}
</svg>
`;
}

/** Draws the README's chart from the shipped batches. */
export async function run(): Promise<void> {
  const ratios = STRATEGIES.map((): number[] => []);
  for (const name of SHIPPED_BATCHES) {
    const scenario = loadScenario(name);
    const { makespan: bound } = await makespanBound(scenario);
    for (const [index, strategy] of STRATEGIES.entries())
      ratios[index].push((await runScenario(scenario, strategy)).makespan / bound);
  }
  const bars = STRATEGIES.map(({ name }, index) => ({
    name,
    mean: geometricMean(ratios[index]) - 1,
    worst: Math.max(...ratios[index]) - 1,
  }));
  mkdirSync(dirname(packagePath(FILE)), { recursive: true });
  writeFileSync(
    packagePath(FILE),
    draw(
      bars.sort((a, b) => a.mean - b.mean),
      ratios[0].length,
    ),
  );
  console.log(`Wrote ${FILE}`);
}
