import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { z } from "zod";
import { refuseNewerFormat } from "../../../model/format-version.js";
import { messageOf, type Problem } from "../../../model/problems.js";
import type { Store } from "../../../ports/store.js";
import { NomadApi } from "../api/api.js";
import type { NomadConnection } from "../api/connection.js";
import { mapOf } from "../api/replies.js";
import { isAllowed, isLimited } from "../permissions.js";
import { variableRightsMessage, variablesFolder } from "./variables.js";

const FORMAT = 1;
/** A variable holds 64 KiB. */
const PART_LENGTH = 60_000;
const MAX_PARTS = 200;
const MAX_STATE_BYTES = 256 * 1024 * 1024;

const variable = z.object({ ModifyIndex: z.number(), Items: mapOf(z.string()) });
const variableList = z.array(z.object({ Path: z.string(), ModifyIndex: z.number() }));
type Items = Record<string, string>;

/**
 * Keeps the state in the variable `state`, compressed. What does not fit goes into further variables, under a name
 * that is new for each write and before `state` names them, so one compare-and-set switches the whole state.
 */
export class NomadStore implements Store {
  readonly #api: NomadApi;
  readonly #owner: string;
  readonly #folder: string;
  #mayHaveParts = false;

  constructor({ connection, owner }: { readonly connection: NomadConnection; readonly owner: string }) {
    this.#api = new NomadApi(connection);
    this.#owner = owner;
    this.#folder = variablesFolder(owner);
  }

  async read(): Promise<{ revision: number; value: unknown }> {
    const head = await this.#get("state");
    if (!head) return { revision: 0, value: undefined };
    const { ModifyIndex: revision, Items: items } = head;
    refuseNewerFormat(`the Nomad variable ${this.#folder}/state`, items?.format, FORMAT);
    this.#mayHaveParts ||= Number(items?.parts) > 1;
    const packed = [items?.data ?? "", ...(await this.#laterParts(items ?? {}))].join("");
    try {
      const text = await promisify(gunzip)(Buffer.from(packed, "base64"), { maxOutputLength: MAX_STATE_BYTES });
      return { revision, value: JSON.parse(text.toString()) };
    } catch {
      const replaced = (await this.#get("state"))?.ModifyIndex !== revision;
      if (replaced) throw new Error("the state in Nomad changed while it was read");
      return { revision, value: packed };
    }
  }

  async write(value: object, revision: number): Promise<number> {
    const packed = (await promisify(gzip)(JSON.stringify(value))).toString("base64");
    const count = Math.ceil(packed.length / PART_LENGTH);
    if (count > MAX_PARTS) throw new Error(`the state needs more than ${MAX_PARTS} Nomad variables`);
    const part = (index: number): string => packed.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH);
    // Also makes each write differ from the last: Nomad would give an equal one no new revision.
    const generation = randomUUID();
    this.#mayHaveParts ||= count > 1;
    for (let index = 1; index < count; index++) await this.#put(`parts/${generation}/${index}`, { data: part(index) });
    const head = { format: `${FORMAT}`, generation, parts: `${count}`, data: part(0) };
    const written = await this.#put("state", head, revision);
    if (this.#mayHaveParts) {
      // The state is stored. A later write removes what this one cannot.
      await this.#removeParts(generation, written).then(
        () => {
          this.#mayHaveParts = count > 1;
        },
        () => {},
      );
    }
    return written;
  }

  async setAside(): Promise<string> {
    const items = (await this.#get("state"))?.Items;
    const parts = await this.#laterParts(items ?? {});
    // The next write deletes the parts themselves.
    for (const [index, data] of parts.entries()) await this.#put(`damaged/${index + 1}`, { data });
    if (items) await this.#put("damaged", items);
    const rest = parts.length > 0 ? `, continued in damaged/1 to damaged/${parts.length}` : "";
    return `the Nomad variable ${this.#folder}/damaged${rest}`;
  }

  /** Tries the rights that the store and the lease need, with revisions that no variable has. Never rejects. */
  async check(): Promise<Problem[]> {
    const may = (method: string, name: string, body?: object) =>
      isAllowed(
        this.#api.send(method, this.#path(name), { query: { cas: Number.MAX_SAFE_INTEGER }, body, accept: [404, 409] }),
      );
    const lacking = (severity: Problem["severity"], rights: string, purpose: string): Problem[] => [
      { severity, message: variableRightsMessage(this.#owner, this.#api.namespace, rights, purpose) },
    ];
    try {
      if (!(await isLimited(this.#api))) return [];
      const body = { Items: { check: "" } };
      if (!((await may("GET", "state")) && (await may("PUT", "state", body)) && (await may("PUT", "leader", body)))) {
        return lacking("error", "read and write", "which hold the leader's lock and the scaler's state");
      }
      if (await may("DELETE", "parts/check")) return [];
      return lacking("warning", "destroy", "so a state of thousands of workers would leave old parts behind");
    } catch (error) {
      return [{ severity: "error", message: messageOf(error) }];
    }
  }

  close(): void {
    this.#api.close();
  }

  /** All but the first, which is in `state` itself. One that is missing is empty. */
  async #laterParts({ generation = "", parts }: Items): Promise<string[]> {
    const texts: string[] = [];
    for (let index = 1; index < Math.min(Number(parts), MAX_PARTS); index++) {
      texts.push((await this.#get(`parts/${encodeURIComponent(generation)}/${index}`))?.Items?.data ?? "");
    }
    return texts;
  }

  /** Parts older than a stored revision belong to writes that are over, or that can only fail. */
  async #removeParts(generation: string, revision: number): Promise<void> {
    const parts = await this.#api.get(variableList, "/v1/vars", { prefix: `${this.#folder}/parts/` });
    for (const { Path, ModifyIndex } of parts) {
      if (ModifyIndex < revision && !Path.includes(generation)) await this.#api.send("DELETE", `/v1/var/${Path}`);
    }
  }

  #get(name: string) {
    return this.#api.find(variable, this.#path(name));
  }

  async #put(name: string, items: Items, revision?: number): Promise<number> {
    const path = this.#path(name);
    const reply = await this.#api.send("PUT", path, {
      query: { cas: revision },
      body: { Items: items },
      accept: [409],
    });
    if (reply.status === 409) throw new Error("another daemon has changed the state in Nomad");
    return this.#api.parse(variable, reply, path).ModifyIndex;
  }

  #path(name: string): string {
    return `/v1/var/${this.#folder}/${name}`;
  }
}
