import TinyQueue from "tinyqueue";
import { countFitting, fits, minus, type Resources, sum, times } from "../../model/resources.js";
import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { countHosted } from "../policy/can-host.js";
import { RIGHTS, rightTo, turnAfterMs } from "../policy/may-stop.js";
import { usableCluster } from "../policy/usable-cluster.js";
import { SHARE_ROUNDING, TEAM_SWITCH_MARGIN } from "../tuning.js";

/**
 * Rule 9: divides each team's `max` and share among its pools, as limits and floors of their own. The later phases then
 * keep both without knowing of teams. `placeable` is what `shortOfTheirShare` found in an earlier draft.
 */
export function divideTeams(draft: Draft, placeable?: ReadonlyMap<string, number>): void {
  const { nodes, workers, policy } = draft.snapshot;
  if (!policy.teams?.length) return;
  const cluster = usableCluster(nodes, workers);
  for (const { name, share, max } of policy.teams) {
    const members = draft.pools
      .filter(({ spec }) => spec.team === name)
      .map((pool) => memberOf(draft, pool, placeable?.get(pool.spec.name)));
    // The share first, or the max could be spent on workers that one pool hopes for, at the cost of another's guarantee.
    if (share > 0) {
      const parts = divide(draft, members, times(cluster, share), OF_SHARE);
      for (const [{ pool }, part] of parts) guarantee(pool, part);
    }
    if (max < 1) {
      const parts = divide(draft, members, times(cluster, max), OF_MAX);
      const left = minus(times(cluster, max), sum([...parts].map(([{ pool }, part]) => times(pool.spec.shape, part))));
      for (const [member, part] of parts) {
        member.pool.teamRoom = part + countFitting(member.pool.spec.shape, left);
        if (part < Math.min(member.hostable, member.pool.demand.keepLimit)) limit(member, part);
      }
    }
  }
}

/**
 * By name, the pools that found no room for their part of a share, and how many workers they did find room for.
 * Another pool of the team may be able to use the rest.
 */
export function shortOfTheirShare({ snapshot, pools, steps }: Draft): Map<string, number> {
  // Only a full iteration may stop busy workers, so no other can tell that there is no room.
  if (snapshot.gate !== "open" || steps.ranOut) return new Map();
  const hasTeammate = (pool: DraftPool): boolean =>
    pools.some((other) => other !== pool && other.spec.team === pool.spec.team);
  const short = pools.filter((pool) => pool.count < pool.demand.teamShare && hasTeammate(pool));
  return new Map(short.map(({ spec, count }) => [spec.name, count]));
}

interface Member {
  readonly pool: DraftPool;
  /** Its workers that are not leaving. */
  readonly staying: number;
  /** The most workers that the cluster could hold of it. A part beyond that would be lost to the whole team. */
  readonly hostable: number;
  /** The most that it is known to find room for now. It gets more only if no other member wants them. */
  readonly placeable: number;
}

function memberOf({ snapshot }: Draft, pool: DraftPool, placeable = Number.POSITIVE_INFINITY): Member {
  const { spec } = pool;
  const staying = pool.workers.filter(({ state }) => state !== "draining").length;
  let hostable = 0;
  for (const node of snapshot.nodes) hostable += countHosted(node, spec);
  return { pool, staying, hostable: Math.max(hostable, staying), placeable };
}

const mostWithinMax = ({ pool: { demand }, staying }: Member): number =>
  Math.max(demand.growLimit, Math.min(staying, demand.keepLimit));

/** A share is for work: what its tasks cannot use is lent. */
const mostWithinShare = ({ pool: { demand } }: Member): number => demand.growLimit;

function limit(member: Member, most: number): void {
  const { pool } = member;
  const { demand } = pool;
  const within = (workers: number): number => Math.min(workers, most);
  if (most < mostWithinMax(member)) pool.teamLimit = most;
  pool.demand = {
    ...demand,
    minimum: within(demand.minimum),
    teamShare: within(demand.teamShare),
    onTime: { get: within(demand.onTime.get), keep: within(demand.onTime.keep) },
    floor: within(demand.floor),
    growLimit: within(demand.growLimit),
    keepLimit: demand.held ? demand.keepLimit : most,
  };
}

function guarantee(pool: DraftPool, part: number): void {
  const { demand } = pool;
  if (!demand.held) pool.demand = { ...demand, teamShare: part, floor: Math.max(demand.floor, part) };
}

/** Hands out `room` a worker at a time, in the order of claims and then by value. */
function divide(draft: Draft, members: readonly Member[], room: Resources, division: Division): Map<Member, number> {
  const { rounding, mostOf, weakestReserved } = division;
  const parts = new Map(members.map((member) => [member, 0]));
  const queue = new TinyQueue<Bid>([], (a, b) => a.right - b.right || b.worth - a.worth || a.index - b.index);
  const bid = (member: Member, k: number): void => {
    const most = Math.max(Math.min(mostOf(member), member.hostable), member.pool.demand.held ? member.staying : 0);
    if (k <= most) queue.push(bidFor(draft, member, k, weakestReserved));
  };
  for (const member of members) bid(member, 1);
  let left = room;
  for (let next = queue.pop(); next; next = queue.pop()) {
    const { member, k } = next;
    const { shape } = member.pool.spec;
    if (!fits(times(shape, 1 - rounding), left)) continue;
    left = minus(left, shape);
    parts.set(member, k);
    bid(member, k + 1);
  }
  return parts;
}

/** A pool's request for its `k`-th worker. The lowest right wins, and then the highest worth. */
interface Bid {
  readonly member: Member;
  readonly index: number;
  readonly k: number;
  readonly right: number;
  readonly worth: number;
}

/** Before every right: a worker that cannot be stopped now takes up its team's room whatever else is claimed. */
const IMMOVABLE = 0;
/** After every right. */
const UNPLACEABLE = RIGHTS.share + 1;

interface Division {
  readonly rounding: number;
  readonly mostOf: (member: Member) => number;
  /** The weakest right that keeps its part while there is no room for the worker. */
  readonly weakestReserved: number;
}

/** A first worker or a `min` comes before any share and needs no part of one, but it does need a place under the max. */
const OF_SHARE: Division = { rounding: SHARE_ROUNDING, mostOf: mostWithinShare, weakestReserved: IMMOVABLE };
const OF_MAX: Division = { rounding: 0, mostOf: mostWithinMax, weakestReserved: RIGHTS.floor };

function bidFor({ snapshot: { gate, policy } }: Draft, member: Member, k: number, weakestReserved: number): Bid {
  const { pool, staying } = member;
  const exists = k <= staying;
  const right = exists && (gate !== "open" || pool.demand.held) ? IMMOVABLE : rightTo(pool, k);
  const bid = (worth: number): Bid => ({ member, index: pool.index, k, right, worth });
  if (right > weakestReserved && k > member.placeable) return { ...bid(1 / k), right: UNPLACEABLE };
  if (right === RIGHTS["first-worker"]) {
    // Where not all first workers fit, a pool keeps its own until another is due a turn. One that is still
    // starting has done nothing with its turn, and with a long start-up no pool would ever get to a task.
    if (exists && pool.workers.every(({ state }) => state === "starting")) return bid(Number.MAX_VALUE);
    const { starvedForMs } = pool.spec;
    return bid(exists ? turnAfterMs(policy) : starvedForMs);
  }
  const margin = exists ? 1 + TEAM_SWITCH_MARGIN : 1;
  return bid(margin * (right === RIGHTS.share ? pool.value(k) / pool.size : pool.spec.weight / (k * pool.size)));
}
