import { z } from "zod";
import { poolFields } from "./pool-fields.js";
import { workerFileSchema } from "./worker-file.js";

const SCALAR_TYPES = ["string", "number", "boolean"];

const written = (pattern: string, ...others: object[]) => [{ type: "string", pattern }, ...others, { type: "null" }];
const WHOLE = written("^ *[0-9]+ *$", { type: "integer", minimum: 0 });
const AMOUNT = written("^ *[0-9.,]", { type: "number", exclusiveMinimum: 0 });
const DURATION = written("^ *(0|[0-9.,Pp].*[A-Za-z]) *$", { const: 0 });

/** The parsers take any single value, so zod cannot say how these are written. */
const FORMS = new Map<unknown, object[]>([
  [poolFields.cpu, AMOUNT],
  [poolFields.memory, AMOUNT],
  [poolFields.weight, AMOUNT],
  [poolFields.gpu, WHOLE],
  [poolFields.concurrency, WHOLE],
  [poolFields.min, WHOLE],
  [poolFields.max, [...WHOLE, { const: "unlimited" }]],
  [poolFields.maxPerNode, WHOLE],
  [poolFields.priority, WHOLE],
  [poolFields.fallback, WHOLE],
  [poolFields.spare, WHOLE],
  [poolFields.maxWait, DURATION],
  [poolFields.startup, DURATION],
  [poolFields.taskTime, DURATION],
  [poolFields.deadline, DURATION],
  [poolFields.interruptible, written("^ *[A-Za-z01]+ *$", { type: "boolean" }, { enum: [0, 1] })],
]);

/** For editors. It knows the keys and their forms; units and conflicts are left to `poolwright check`. */
export function workerJsonSchema(): object {
  const schema = z.toJSONSchema(workerFileSchema, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      if (FORMS.has(zodSchema)) Object.assign(jsonSchema, { anyOf: FORMS.get(zodSchema) });
      if (zodSchema._zod.def.type === "map") {
        Object.assign(jsonSchema, { type: "object", additionalProperties: { type: SCALAR_TYPES } });
      }
    },
  });
  return {
    title: "A Poolwright pool: worker.yml",
    ...schema,
    anyOf: [
      { required: ["command", "cpu", "memory"] },
      { required: ["image", "cpu", "memory"] },
      { required: ["template"] },
    ],
  };
}
