import { parseName, urlWith } from "../../config/parsing/values.js";
import { urlSetting } from "../address.js";
import type { CELERY_SETTINGS } from "../celery.js";
import type { Queue, SourceSettings, SourceWith } from "../source.js";

export const settings = {
  "queues.url": urlSetting("the management API, with user and password"),
  "queues.vhost": { parse: parseName, help: "the virtual host, where it is not `/`" },
  "queues.amqp-url": {
    parse: urlWith("amqp", "amqps"),
    help: "the broker's AMQP address, used only by `failed --retry`. Unset, `AMQP_URL` in the pool's `env`",
    isConnection: true,
  },
} as const satisfies SourceSettings;

export type RabbitMqSource = SourceWith<typeof settings & typeof CELERY_SETTINGS>;

export const vhostOf = ({ vhost }: RabbitMqSource): string => vhost ?? "/";

/** Always with the queue's own virtual host: another may hold other tasks under the same names. */
export function amqpUrlOf({ source, workerEnv }: Queue<RabbitMqSource>): string | undefined {
  const url = URL.parse(source.amqpUrl ?? workerEnv?.AMQP_URL ?? "");
  if (url) url.pathname = `/${encodeURIComponent(vhostOf(source))}`;
  return url?.href;
}

/** People paste the address of the API, or of a page of the management UI. */
export const managementUrlOf = ({ url = "" }: RabbitMqSource): string => url.replace(/(\/api)?\/?(#\/.*)?$/, "");
