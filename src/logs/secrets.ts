/** Shorter values, such as `de` or `true`, would match ordinary words. */
const MIN_SECRET_LENGTH = 8;
const WORKER_CREDENTIAL = /\bpw\d+\.[\w-]+\.[\w-]{43}/g;

type Variables = Readonly<Record<string, string>>;

/** Puts `$NAME` where a worker has printed its credential or the value of one of its pool's variables. */
export function withoutSecrets(text: string, variables: Variables): string {
  return Object.entries(variables)
    .filter(([name, value]) => value.length >= MIN_SECRET_LENGTH && name !== "PATH")
    .sort(([, a], [, b]) => b.length - a.length)
    .reduce((rest, [name, value]) => rest.replaceAll(value, () => `$${name}`), text)
    .replace(WORKER_CREDENTIAL, () => "$POOLWRIGHT_TOKEN");
}
