import { z } from "zod";
import { workerFileSchema } from "./worker-file.js";

const SCALAR_TYPES = ["string", "number", "boolean"];

/** For editors. It knows the keys and their forms; units and conflicts are left to `poolwright check`. */
export function workerJsonSchema(): object {
  const schema = z.toJSONSchema(workerFileSchema, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      if (def.type === "map")
        Object.assign(jsonSchema, { type: "object", additionalProperties: { type: SCALAR_TYPES } });
    },
  });
  return {
    title: "A Poolwright pool: worker.yml",
    ...schema,
    anyOf: [{ required: ["command", "cpu", "memory"] }, { required: ["template"] }],
  };
}
