import type { QueueSource } from "../ports/pool-spec.js";
import { SOURCES } from "./registry.js";
import type { KeyProblem, SourceSetting, SourceType } from "./source.js";

// What shared code may ask about a pool's source, answered from its declaration.

export function typeOf({ type }: QueueSource): SourceType {
  const declared = SOURCES[type];
  if (!declared) throw new Error(`there is no queue source of type ${type}`);
  return declared;
}

/** A setting's key under `source` in `worker.yml`: `queues.acks-late` is `acksLate`. */
export function sourceKeyOf(setting: string): string {
  return setting.replace(/^queues\./, "").replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** The settings that a source of this type and kind reads, by their keys under `source`. */
export function settingsRead(source: QueueSource): Map<string, SourceSetting> {
  const { settings, kinds } = typeOf(source);
  const all = { ...settings, ...kinds?.[source.kind ?? ""]?.settings };
  return new Map(Object.entries(all).map(([key, setting]) => [sourceKeyOf(key), setting]));
}

/** Why a source cannot be opened. */
export function sourceProblem(source: QueueSource): KeyProblem | undefined {
  for (const [key, { isRequired, replacesKind }] of settingsRead(source)) {
    const isGiven = source[key] !== undefined;
    if (isRequired && !isGiven) return { key, message: `is missing, and ${source.type} queues need it` };
    if (replacesKind && isGiven && source.kind !== undefined) {
      return { key, message: `stands in place of a kind, so it cannot be used with the kind ${source.kind}` };
    }
  }
  return typeOf(source).problem?.(source);
}

/** The one definition of "the same broker". It may hold a secret. */
export function brokerOf(source: QueueSource): string {
  return JSON.stringify([source.type, typeOf(source).identity(source)]);
}

/** Sources share a connection when they are the same broker, reached in the same way. One that cannot be opened spoils no other. */
export function connectionOf(source: QueueSource): string {
  const settings = [...settingsRead(source)].filter(([, { isAddress, isConnection }]) => isAddress || isConnection);
  return JSON.stringify([brokerOf(source), sourceProblem(source), ...settings.map(([key]) => source[key])]);
}

/** Whether its tasks are in the daemon's own task service. */
export function usesTaskService(source: QueueSource): boolean {
  return typeOf(source).usesTaskService ?? false;
}
