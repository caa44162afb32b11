import type { Problem } from "../model/problems.js";
import type { Lease } from "./lease.js";
import type { Store } from "./store.js";

/** The lease, and the store that lives beside it. */
export interface Leadership {
  readonly lease: Lease;
  readonly store: Store;
  /** The rights that they need. Changes nothing. */
  check(): Promise<Problem[]>;
  /** Gives up the lease, so that a standby leads at once. */
  close(): Promise<void>;
}
