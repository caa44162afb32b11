import type { Store } from "../../src/ports/store.js";

/** Keeps the very object that it is given: copying it would cost more than all the rest of a simulation. */
export class MemoryStore implements Store {
  private stored: { readonly revision: number; readonly value: unknown } = { revision: 0, value: undefined };

  async read(): Promise<{ readonly revision: number; readonly value: unknown }> {
    return this.stored;
  }

  async write(value: object, revision: number): Promise<number> {
    if (revision !== this.stored.revision) throw new Error("the state has been written by another scaler");
    this.stored = { revision: revision + 1, value };
    return this.stored.revision;
  }

  async setAside(): Promise<string> {
    return "memory";
  }
}
