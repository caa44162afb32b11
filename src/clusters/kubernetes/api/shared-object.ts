import { hasStatus } from "../../../http/client.js";
import type { Owner } from "../marks.js";
import type { KubeApi, Resource } from "./api.js";
import type { KubeObject } from "./objects.js";

/** An object that an installation's daemons share, and write by compare-and-set. */
export class SharedObject<T extends KubeObject> {
  readonly name: string;
  readonly #api: KubeApi;
  readonly #owner: Owner;
  readonly #resource: Resource;

  constructor(api: KubeApi, owner: Owner, resource: Resource, role: "leader" | "state" | "workers") {
    this.name = owner.nameOf(role);
    this.#api = api;
    this.#owner = owner;
    this.#resource = resource;
  }

  async read(): Promise<T | undefined> {
    const found = await this.#api.find<T>(this.#api.path(this.#resource, this.name));
    if (!found || this.#owner.owns(found.metadata)) return found;
    throw new Error(`${this.#resource}/${this.name} exists and lacks our owner label: choose another cluster.owner`);
  }

  /** Creates it if `found` is unset. Keeps what others, such as Helm, put on it. `undefined` if it has changed since. */
  async replace(found: T | undefined, fields: Partial<Omit<T, "metadata">>): Promise<T | undefined> {
    const body = { metadata: { name: this.name, labels: this.#owner.labels }, ...found, ...fields };
    const path = this.#api.path(this.#resource, found && this.name);
    try {
      return await this.#api.send<T>(found ? "PUT" : "POST", path, { body });
    } catch (error) {
      if (hasStatus(error, 409)) return undefined;
      throw error;
    }
  }
}
