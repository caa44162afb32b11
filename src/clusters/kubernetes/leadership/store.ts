import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { refuseNewerFormat } from "../../../model/format-version.js";
import type { Store } from "../../../ports/store.js";
import type { KubeApi } from "../api/api.js";
import type { KubeObject, TextMap } from "../api/objects.js";
import { SharedObject } from "../api/shared-object.js";
import type { Owner } from "../marks.js";

const FORMAT = 1;
const STATE = "state.json.gz";
const DAMAGED = "damaged";
/** A ConfigMap holds 1 MiB in all. */
const MAX_PACKED_BYTES = 1_040_000;
const MAX_STATE_BYTES = 256 * 1024 * 1024;

interface ConfigMap extends KubeObject {
  readonly data?: TextMap;
  readonly binaryData?: TextMap;
}

const revisionOf = (map: ConfigMap | undefined): number => Number(map?.data?.revision) || 0;

/** Keeps the state in a ConfigMap, compressed. Its own versions are opaque, so the revision is part of the data. */
export class KubernetesStore implements Store {
  readonly #object: SharedObject<ConfigMap>;

  constructor(api: KubeApi, owner: Owner) {
    this.#object = new SharedObject(api, owner, "configmaps", "state");
  }

  async read(): Promise<{ revision: number; value: unknown }> {
    const map = await this.#object.read();
    refuseNewerFormat(`the ConfigMap ${this.#object.name}`, map?.data?.format, FORMAT);
    const [revision, stored] = [revisionOf(map), map?.binaryData?.[STATE]];
    if (stored === undefined) return { revision, value: undefined };
    const packed = Buffer.from(stored, "base64");
    const text = String(await promisify(gunzip)(packed, { maxOutputLength: MAX_STATE_BYTES }).catch(() => packed));
    try {
      return { revision, value: JSON.parse(text) };
    } catch {
      return { revision, value: text };
    }
  }

  async write(value: object, revision: number): Promise<number> {
    const packed = await promisify(gzip)(JSON.stringify(value));
    if (packed.length > MAX_PACKED_BYTES) throw new Error("the state is too large for a ConfigMap, even compressed");
    const map = await this.#object.read();
    const damaged = map?.binaryData?.[DAMAGED];
    const keepsDamaged = damaged && Buffer.byteLength(damaged, "base64") + packed.length <= MAX_PACKED_BYTES;
    const fields = {
      data: { format: `${FORMAT}`, revision: `${revision + 1}` },
      binaryData: { [STATE]: packed.toString("base64"), ...(keepsDamaged && { [DAMAGED]: damaged }) },
    };
    if (revisionOf(map) === revision && (await this.#object.replace(map, fields))) return revision + 1;
    throw new Error(`another daemon has changed the state in the ConfigMap ${this.#object.name}`);
  }

  async setAside(): Promise<string> {
    const map = await this.#object.read();
    const stored = map?.binaryData?.[STATE];
    if (stored !== undefined) await this.#object.replace(map, { binaryData: { [DAMAGED]: stored } });
    return `the key ${DAMAGED} of the ConfigMap ${this.#object.name}`;
  }
}
