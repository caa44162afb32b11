/** Mid tones, which stand out on both the light and the dark background. */
const FIRST_COLORS = ["#3b82d6", "#e8883a", "#2fa588", "#a66bd4", "#d9a826", "#df6a9b", "#3fb4cf", "#86a83a"];
const GOLDEN_ANGLE = 137.5;
const LIGHTNESSES = [0.55, 0.67, 0.79];

export const DISTINCT_COLORS = FIRST_COLORS.length;
export const NEUTRAL_COLOR = "#8b93a1";

export type ColorOf = (pool: string) => string;

/** Unlike HSL, whose greens all look alike, OKLCH spaces hues as the eye does. Close hues get different lightnesses. */
function laterColor(index: number): string {
  return `oklch(${LIGHTNESSES[index % LIGHTNESSES.length]} 0.14 ${Math.round(index * GOLDEN_ANGLE) % 360})`;
}

export function poolColors(pools: readonly (string | undefined)[]): ColorOf {
  const colors = new Map(pools.map((pool, index) => [pool, FIRST_COLORS[index] ?? laterColor(index)]));
  return (pool) => colors.get(pool) ?? NEUTRAL_COLOR;
}
