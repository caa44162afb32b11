import type { SourceType } from "../source.js";
import { EmbeddedBroker } from "./broker.js";

export const embedded: SourceType = {
  settings: {},
  usesTaskService: true,
  identity: () => "",
  redelivers: () => true,
  async open(_, { tasks }) {
    if (!tasks) throw new Error("the embedded task service is not running");
    return new EmbeddedBroker(tasks);
  },
};
