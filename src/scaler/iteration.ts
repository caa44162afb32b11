import type { Plan } from "../model/plan.js";
import { messageOf } from "../model/problems.js";
import type { Gate, Node } from "../model/snapshot.js";
import { apply } from "./apply.js";
import type { Collected } from "./collect.js";
import type { Context } from "./context.js";
import { Gatekeeper } from "./gate.js";
import { judgeHealth } from "./health.js";
import { claimReservedRoom, enforcePills, intendPlan } from "./intend.js";
import type { Keeper } from "./keeper.js";
import type { Ended } from "./ledger.js";
import { selectNodes, withNodesOfWorkers } from "./nodes.js";
import { observePools } from "./observe.js";
import { findOrphans } from "./orphans.js";
import { type Review, review } from "./review.js";
import { takeSnapshot } from "./take-snapshot.js";

/** Steps 2 to 7, on what step 1 has collected. */
export class Iterations {
  readonly gatekeeper = new Gatekeeper();
  /** The plan of the last iteration, if it made one. */
  plan: Plan | undefined;
  readonly #keeper: Keeper;
  /** What `memory.nodes` was made from. */
  #nodesOf: readonly unknown[] = [];
  #lastDryActions = "";

  constructor(keeper: Keeper) {
    this.#keeper = keeper;
  }

  async run(context: Context, collected: Collected): Promise<void> {
    const { memory, parts, nowMs, wallMs } = context;
    const ended = memory.ledger.reconcile(collected.cluster.workers, nowMs, wallMs);
    this.#followNodes(context, collected.cluster.nodes);
    observePools(context, collected);
    judgeHealth(context, ended);
    findOrphans(context, collected.entries !== undefined);
    const found = review(context);
    const gate = this.gatekeeper.decide(context, found);
    this.plan = gate && this.#makePlan(context, gate);

    if (ended.length > 0) await reportEnded(context, ended);
    if (parts.dryRun) this.#tellWhatWouldBeDone(context);
    else await this.#act(context, found, collected.cluster.startLimit ?? Number.POSITIVE_INFINITY);
  }

  #followNodes({ memory, settings }: Context, listed: readonly Node[]): void {
    const sources = [listed, settings, memory, memory.ledger.changes];
    if (sources.every((source, index) => source === this.#nodesOf[index])) return;
    this.#nodesOf = sources;
    memory.nodes = withNodesOfWorkers(selectNodes(listed, settings), listed, memory.ledger);
  }

  #makePlan(context: Context, gate: Gate): Plan {
    const snapshot = takeSnapshot(context, gate);
    const plan = context.parts.planner(snapshot);
    this.gatekeeper.planned(context, plan);
    context.emit({ type: "planned", snapshot, plan });
    return plan;
  }

  async #act(context: Context, found: Review, startLimit: number): Promise<void> {
    const { memory, settings, nowMs } = context;
    const { plan } = this;
    if (plan) intendPlan(context, plan);
    if (found.unfinished) enforcePills(context);
    if (found.reserved > 0 || plan?.start.length) claimReservedRoom(context, startLimit);

    const hasWrites = memory.dirty || found.unfinished || memory.ledger.toRemove.size > 0;
    const estimatesAreDue = nowMs - this.#keeper.savedAtMs >= settings.scaleAfterMs;
    const stored = memory.dirty || estimatesAreDue ? await this.#save(context) : true;
    if (!hasWrites) return;
    await apply(context, stored);
    if (memory.dirty && stored) await this.#save(context);
  }

  async #save(context: Context): Promise<boolean> {
    try {
      await this.#keeper.save(context.memory, context);
      return true;
    } catch (error) {
      context.warnings.raise("store", `The state cannot be stored, so nothing new is begun: ${messageOf(error)}`);
      return false;
    }
  }

  #tellWhatWouldBeDone({ memory, emit }: Context): void {
    memory.ledger.toRemove.clear();
    const { plan } = this;
    if (!plan) return;
    const actions = JSON.stringify([
      plan.start.map(({ pool, node }) => [pool, node]),
      plan.stop.map(({ worker }) => worker),
    ]);
    if (plan.start.length + plan.stop.length > 0 && actions !== this.#lastDryActions) emit({ type: "would-act", plan });
    if (plan.start.length + plan.stop.length > 0) this.#lastDryActions = actions;
  }
}

async function reportEnded({ parts, warnings, emit }: Context, ended: readonly Ended[]): Promise<void> {
  for (const { worker, ending } of ended) {
    emit({
      type: "worker-ended",
      worker: worker.id,
      pool: worker.pool,
      node: worker.node,
      ending,
      detail: worker.detail,
    });
    if (parts.dryRun) continue;
    try {
      await parts.queues.workerEnded?.(worker.id, ending);
    } catch (error) {
      warnings.raise("releasing", `The tasks of ${worker.id} stay assigned until they time out: ${messageOf(error)}`);
    }
  }
}
