import TinyQueue from "tinyqueue";
import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { lacksFirstWorker } from "../policy/may-grow.js";
import { isUrgent, turnAfterMs } from "../policy/may-stop.js";
import { FreeRoom } from "../search/free-room.js";
import { cheapestFirst, freeOpening, type Opening, openingOn, openings, take } from "../search/openings.js";
import { breadthFor, Shortlist } from "../search/shortlist.js";
import { VictimSearch } from "../search/victims.js";
import { relocateForFirstWorker, relocateForJob } from "./relocate.js";

/** Rule 4: every pool with tasks gets a worker, the longest starved first. */
export function placeFirstWorkers(draft: Draft): void {
  const lacking = draft.pools.filter(lacksFirstWorker);
  lacking.sort((a, b) => b.spec.starvedForMs - a.spec.starvedForMs || b.size - a.size);
  if (lacking.length === 0) return;
  draft.steps.enter("guarantees");
  const free = new FreeRoom(draft, lacking, true);
  const breadth = breadthFor(lacking.length);
  const isOpen = draft.snapshot.gate === "open";
  for (const pool of lacking) {
    if (!draft.steps.mayGoOn()) return;
    const claim = { kind: "first-worker", for: pool } as const;
    const opening = freeOpening(free, pool) ?? openings(draft, claim, breadth)[0];
    // Room that a starved pool finds is its turn too, or the next starved pool would take the worker as it starts.
    if (opening) take(draft, opening, isDueATurn(draft, pool) ? { kind: "turn", for: pool } : claim);
    else if (!pool.demand.held && isOpen && !relocateForFirstWorker(draft, pool, breadth))
      takeTurn(draft, pool, breadth);
  }
}

/** The claims that follow first workers, the strongest first: how many workers each asks for. */
const CLAIMS = {
  floor: ({ demand }: DraftPool) => demand.minimum,
  "blocked-job": ({ demand }: DraftPool) => demand.minimum,
  "team-share": ({ demand }: DraftPool) => demand.teamShare,
  "on-time": ({ demand }: DraftPool) => demand.onTime.get,
};
type Guarantee = keyof typeof CLAIMS;

/** Meets the claims in their order. While the gate is closed, only urgent ones are met. */
export function placeFloors(draft: Draft): void {
  for (const kind of Object.keys(CLAIMS) as Guarantee[]) {
    const short = (kind === "blocked-job" ? draft.blockedJobs : draft.pools).filter(
      (pool) => pool.count < CLAIMS[kind](pool) && (draft.snapshot.gate !== "closed" || isUrgent(pool, kind)),
    );
    if (short.length > 0) raise(draft, kind, short);
  }
}

/** A worker at a time, so that pools share what there is where there is not room for all. */
function raise(draft: Draft, kind: Guarantee, pools: DraftPool[]): void {
  draft.steps.enter("guarantees");
  const free = new FreeRoom(draft, pools, true);
  const shortlists = new Map<DraftPool, Shortlist<Opening>>();
  const contested = (pool: DraftPool): Opening | undefined => {
    const shortlist = shortlists.get(pool) ?? new Shortlist(draft, breadthFor(pools.length), cheapestFirst);
    shortlists.set(pool, shortlist);
    const search = new VictimSearch(draft, { kind, for: pool });
    return shortlist.best(pool, (node) => openingOn(search, node));
  };
  const entry = (pool: DraftPool, round: number) => ({ pool, round, order: orderOf(kind, pool, round) });
  const short = new TinyQueue(
    pools.map((pool) => entry(pool, 0)),
    (a, b) => a.order - b.order || a.pool.index - b.pool.index,
  );
  for (let next = short.pop(); next && draft.steps.mayGoOn(); next = short.pop()) {
    const { pool, round } = next;
    const opening = (shortlists.has(pool) ? undefined : freeOpening(free, pool)) ?? contested(pool);
    if (opening) take(draft, opening, { kind, for: pool });
    else if (kind !== "blocked-job" || !relocateForJob(draft, pool, breadthFor(pools.length))) continue;
    if (pool.count < CLAIMS[kind](pool)) short.push(entry(pool, round + 1));
  }
}

/** The lowest goes next. Blocked jobs are served whole and in order, targets by weight, and the others in turn. */
function orderOf(kind: Guarantee, pool: DraftPool, round: number): number {
  if (kind === "blocked-job") return 0;
  return kind === "on-time" ? ((pool.count + 1) * pool.size) / pool.spec.weight : round;
}

function isDueATurn({ snapshot }: Draft, { spec: { starvedForMs } }: DraftPool): boolean {
  return starvedForMs > 0 && starvedForMs >= turnAfterMs(snapshot.policy);
}

function takeTurn(draft: Draft, pool: DraftPool, breadth: number): void {
  if (!isDueATurn(draft, pool)) return;
  const claim = { kind: "turn", for: pool } as const;
  const [opening] = openings(draft, claim, breadth);
  if (opening) take(draft, opening, claim);
}
