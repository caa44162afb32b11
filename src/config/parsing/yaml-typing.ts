import { isScalar, type Pair, type Scalar, type YAMLMap } from "yaml";

const isPlain = (node: unknown): node is Scalar<string> =>
  isScalar(node) && node.type === "PLAIN" && typeof node.value === "string";

/** YAML drops only ASCII spaces around a value, but text from a web page or a chat brings no-break ones. */
export function trimUnquoted(node: Scalar): void {
  if (isPlain(node)) node.value = node.value.trim();
}

/** To YAML, `{ cpu: 0,5 }` is a 0 and then a key `5` without a value, which none of our files can mean. */
export function joinSplitNumbers(map: YAMLMap): void {
  if (!map.flow) return;
  const items: Pair[] = [];
  let end: number | undefined;
  for (const pair of map.items) {
    const { key, value } = pair;
    const before = items.at(-1)?.value;
    const followsComma = isPlain(key) && value === null && key.range?.[0] === (end ?? Number.NaN) + 1;
    if (followsComma && isPlain(before) && /\d$/.test(before.value) && /^\d/.test(key.value)) {
      before.value += `,${key.value}`;
      end = key.range?.[1];
    } else {
      items.push(pair);
      end = isPlain(value) ? value.range?.[1] : undefined;
    }
  }
  map.items = items;
}
