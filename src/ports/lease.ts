/** Says who leads, as scaler and as master. */
export interface Lease {
  /** Tries once, and says whether we lead. A lease that is held renews itself. */
  acquire(): Promise<boolean>;
  /** False as soon as another daemon may lead, also in a process that has just woken from a freeze. */
  isHeld(): boolean;
  release(): Promise<void>;
}
