/** A worker's index, from the text in which a cluster keeps it. Jobs of earlier versions have none. */
export function indexFrom(text: string | undefined): number | undefined {
  return /^\d+$/.test(text ?? "") ? Number(text) : undefined;
}
