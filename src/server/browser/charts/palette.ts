/** Mid tones, which stand out on both the light and the dark background. */
const FIRST_COLORS = ["#3b82d6", "#e8883a", "#2fa588", "#a66bd4", "#d9a826", "#df6a9b", "#3fb4cf", "#86a83a"];
const GOLDEN_ANGLE = 137.5;

export const NEUTRAL_COLOR = "#8b93a1";

export type ColorOf = (pool: string) => string;

export function poolColors(pools: readonly (string | undefined)[]): ColorOf {
  const colors = new Map(
    pools.map((pool, index) => [pool, FIRST_COLORS[index] ?? `hsl(${Math.round(index * GOLDEN_ANGLE) % 360} 45% 56%)`]),
  );
  return (pool) => colors.get(pool) ?? NEUTRAL_COLOR;
}
