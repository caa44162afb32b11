import { parseHttpUrl } from "../../config/parsing/values.js";
import { hostOf, pathOf, urlProblem } from "../address.js";
import { CELERY_SETTINGS, isCeleryAckingEarly } from "../celery.js";
import type { SourceType } from "../source.js";
import { managementUrlOf, type RabbitMqSource, settings, vhostOf } from "./settings.js";

const NOT_AMQP = "must be the address of RabbitMQ's management API, such as http://user:password@host:15672";

export const rabbitmq: SourceType<RabbitMqSource> = {
  settings,
  kinds: { celery: { settings: CELERY_SETTINGS } },
  problem: ({ url = "" }) => (/^amqp/i.test(url) ? { key: "url", message: NOT_AMQP } : urlProblem(url, parseHttpUrl)),
  identity: (source) => `${hostOf(source.url)}${pathOf(managementUrlOf(source))} ${vhostOf(source)}`,
  redelivers: (source) => !isCeleryAckingEarly(source),
  async open(source, options) {
    const { RabbitMqBroker } = await import("./broker.js");
    return new RabbitMqBroker(source, options);
  },
};
