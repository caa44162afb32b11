import { messageOf } from "../../model/problems.js";
import type { TaskSource } from "../../ports/queues.js";
import { openStore, type StoreLocation } from "../../tasks/store/open.js";
import { storedFigures } from "../../tasks/stored-queues.js";

/** Reads the store at `location` afresh each time, with or without a daemon, and creates and changes nothing. */
export function storedTasks(location: StoreLocation): TaskSource {
  return {
    async figures(queues) {
      const store = await openStore(location, { readOnly: true });
      try {
        return await storedFigures(store, queues, Date.now());
      } catch (error) {
        throw new Error(`cannot read the task store ${store.label}: ${messageOf(error)}`);
      } finally {
        await store.close();
      }
    },
  };
}
