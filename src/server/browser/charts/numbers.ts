const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** `0.25`, `12.3K`. */
export function formatCompact(value: number): string {
  return compact.format(Math.round(value * 1000) / 1000);
}

export function formatPercent(fraction: number): string {
  return `${Math.round(fraction * 100)}%`;
}
