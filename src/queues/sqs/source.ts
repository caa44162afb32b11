import { hostOf } from "../address.js";
import type { SourceType } from "../source.js";
import { type SqsSource, settings } from "./settings.js";

export const sqs: SourceType<SqsSource> = {
  settings,
  identity: ({ region, endpoint }) => JSON.stringify([region, endpoint && hostOf(endpoint)]),
  redelivers: () => true,
  async open(source, options) {
    const { SqsBroker } = await import("./broker.js");
    return new SqsBroker(source, options);
  },
};
