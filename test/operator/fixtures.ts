import { NO_RESOURCES } from "../../src/model/resources.js";
import { DEFAULT_SIZING, type Snapshot } from "../../src/model/snapshot.js";
import type { PoolStatus, ScalerEvent, Status } from "../../src/scaler/api.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";

export const NO_WORKERS = { waiting: 0, starting: 0, idle: 0, busy: 0, running: 0, draining: 0 };
export const SHAPE = { cpu: 2, memoryMb: 4096, gpu: 0 };

export function poolStatus(name: string, fields: Partial<PoolStatus> = {}): PoolStatus {
  return {
    ...{ name, ready: 40, inFlight: 3, workers: { ...NO_WORKERS, busy: 3 }, target: 3, need: 43 },
    ...{ limit: "share", reason: "others need the room", remedy: "Add nodes.", publishRate: 0, consumeRate: 0.5 },
    ...{ taskTimeMs: 6000, startupMs: 2000, timeLeftMs: 86_000, starvedForMs: 0, paused: false },
    ...{ oldestWaitMs: 12_000, oldestWaitIsEstimate: false },
    ...fields,
  };
}

/** A scaler that shows these pools, their launched workers dealt round the nodes. Tests may change `state`. */
export function fakeScaler(pools: PoolStatus[], nodeCount = 2, iteratedAtMs = Date.now()) {
  const state: { status: Status } = {
    status: { role: "leader", iteratedAtMs, paused: false, killBudgetMs: 0, warnings: [], pools },
  };
  const capacity = { cpu: 16, memoryMb: 65_536, gpu: 0 };
  const snapshot = (): Snapshot => ({
    nodes: Array.from({ length: nodeCount }, (_, index) => ({
      ...{ id: `n${index}`, capacity, foreign: NO_RESOURCES, labels: {}, eligible: true, draining: false },
    })),
    pools: state.status.pools.map(({ name, ready, inFlight }) => ({
      ...DEFAULT_SIZING,
      ...{ name, ready, inFlight, shape: SHAPE, interruptible: true, publishRate: 0, peak: 0, starvedForMs: 0 },
    })),
    workers: state.status.pools
      .flatMap(({ name, workers }) => Array<string>(workers.busy).fill(name))
      .map((pool, index) => ({ id: `w${index}`, pool, node: `n${index % nodeCount}`, state: "busy", shape: SHAPE })),
    policy: DEFAULT_SCALER_SETTINGS,
    gate: "open",
    killBudgetMs: 0,
  });
  return { state, snapshot, status: () => state.status, health: () => state.status };
}

export function iterated(atMs: number, { pools }: Status): ScalerEvent {
  const known = pools.filter(({ ready }) => ready !== null);
  const readings = new Map(
    known.map(({ name, ready, inFlight }) => [name, { kind: "known", ready, inFlight } as const]),
  );
  return { type: "iterated", atMs, durationMs: 12, specs: [], readings };
}
