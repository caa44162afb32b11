import { areAllLoopback, isLoopback } from "../../config/parsing/loopback.js";
import type { Problem } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { aboutPool, failure, warning } from "../problems.js";
import { shellWarnings } from "../shell-command.js";
import { unsupported } from "./definition.js";
import type { Agent } from "./mesos.js";

/** `poolwright` may be a path, follow `npx`, or be the package's `main.js` after `node`. */
const FETCHES_PILL = /(poolwright|cli\/main\.js) (supervise|worker)\b/;

export function checkPool(pool: PoolSpec): Problem[] {
  const cause = unsupported(pool);
  if (cause) return [failure(aboutPool(pool, cause))];
  const command = pool.command ?? [];
  if (!FETCHES_PILL.test(command.join(" "))) {
    const advice =
      "Marathon cannot pass on a pill, so unless the worker uses poolwright/worker it will take " +
      "tasks until it is killed; begin its command with poolwright supervise --";
    return [warning(aboutPool(pool, advice))];
  }
  const supervised = command.includes("supervise") ? command.slice(command.indexOf("--") + 1) : [];
  return shellWarnings(supervised).map((text) => warning(aboutPool(pool, text)));
}

export function checkAgents(agents: readonly Agent[], advertiseUrls: readonly string[]): Problem[] {
  const problems: Problem[] = [];
  if (!agents.some(({ usable, unreserved }) => usable && unreserved.cpu > 0)) {
    problems.push(warning("Mesos has no active agent with unreserved resources, so no worker can start"));
  }
  for (const { hostname } of agents.filter(({ draining }) => draining)) {
    problems.push(
      warning(
        `agent ${hostname} is draining, and Mesos ends its workers within seconds, busy or not; ` +
          "deactivate an agent and let its workers finish before you drain it",
      ),
    );
  }
  if (areAllLoopback(advertiseUrls) && agents.some(({ hostname }) => !isLoopback(hostname))) {
    problems.push(
      warning(
        "workers on other machines cannot fetch their pills from a loopback address, and would be killed after " +
          "tasks.max-duration; set server.host and server.advertise-urls",
      ),
    );
  }
  return problems;
}
