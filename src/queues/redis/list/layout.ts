import type { Activity } from "../../../ports/queues.js";
import type { Layout } from "../kind.js";
import type { Client } from "../round.js";
import type { ListSource } from "./settings.js";

const ADVICE =
  "a plain list does not show running tasks, and a killed worker loses its task. Have each worker run " +
  "CLIENT SETNAME $POOLWRIGHT_WORKER_ID on the connection that waits in BRPOP or BLPOP, so that idle workers go first";

export const layout: Layout<ListSource> = {
  async read({ name: queue, source }, round) {
    const [ready, clients] = await Promise.all([
      round.count("llen", `${source.prefix ?? ""}${queue}`),
      round.clients(),
    ]);
    const activity = clients && activityOf(clients);
    return { reading: { kind: "known", ready, inFlight: null, activity }, advice: [ADVICE], showsOnlyWaiting: true };
  },
};

/** A connection that bears a worker's id and waits for a task is the only evidence that the worker is idle. */
function activityOf(clients: readonly Client[]): Map<string, Activity> {
  const waiting = new Set(clients.filter(({ blocked }) => blocked).map(({ name }) => name));
  return new Map(clients.map(({ name }) => [name, { tasks: waiting.has(name) ? 0 : 1 }]));
}
