const DAY_MS = 86_400_000;

/** `26 Dec`, in the reader's time zone. */
export function formatDay(atMs: number): string {
  return new Date(atMs).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
}

/** `18:00` or `18:00:05`, in the reader's time zone. */
export function formatTimeOfDay(atMs: number, precision: "minutes" | "seconds" = "minutes"): string {
  return new Date(atMs).toLocaleTimeString("en-GB", { timeStyle: precision === "minutes" ? "short" : "medium" });
}

/** The time of day, with the day in front if it is a day or more from now. */
export function formatMoment(atMs: number, nowMs: number, precision?: "minutes" | "seconds"): string {
  if (Math.abs(atMs - nowMs) < DAY_MS) return formatTimeOfDay(atMs, precision);
  return `${formatDay(atMs)} ${formatTimeOfDay(atMs)}`;
}

/** When the reader's clock next shows `18:00`. */
export function nextTimeOfDayMs(text: string, nowMs: number): number {
  const [hour = 0, minute = 0] = text.split(":").map(Number);
  const date = new Date(nowMs);
  if (date.setHours(hour, minute, 0, 0) > nowMs) return date.getTime();
  date.setDate(date.getDate() + 1);
  return date.setHours(hour, minute);
}
