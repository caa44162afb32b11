import { IndexWriter, readIndex } from "../input/package-index.js";
import type { Package } from "../input/packages.js";
import { numbersFrom } from "../payloads.js";
import type { Batch } from "../rules/batch.js";
import type { MasterSession } from "../session.js";
import { checkedCount, storePayload } from "./submit.js";

/** A new input for a batch, compared with its old one. */
export interface Revision {
  /** Done packages that have the same number and digest in both. */
  readonly reusable: number;
  /** For a batch with no attempt under way. All of it joins the session's next transaction. */
  apply(): void;
}

export async function reviseBatch(
  session: MasterSession,
  batch: Batch,
  input: AsyncIterable<Package>,
): Promise<Revision> {
  const { id, next } = batch.record;
  const packages: Package[] = [];
  for await (const one of input) checkedCount(packages.push(one));
  const touched = numbersFrom(1, Math.min(next - 1, packages.length));
  const earlier = await readIndex(session.store, id, touched);
  const changed = (number: number): boolean => {
    const digest = earlier.get(number)?.digest;
    return digest === undefined || digest !== packages[number - 1]?.digest;
  };
  return {
    reusable: touched.filter((number) => batch.isDone(number) && !changed(number)).length,
    apply() {
      batch.revise(packages.length, changed, session.nowMs());
      const index = new IndexWriter(session, id);
      for (const [at, one] of packages.entries()) {
        index.add(one);
        if (!batch.isDone(at + 1)) storePayload(session, batch, at + 1, one.payload);
      }
      index.finishPage();
    },
  };
}
