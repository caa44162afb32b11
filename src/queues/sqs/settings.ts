import { matching, parseHttpUrl } from "../../config/parsing/values.js";
import type { SourceSettings, SourceWith } from "../source.js";

export const settings = {
  "queues.region": {
    parse: matching(/^[a-z\d-]+$/, "a region such as eu-west-1"),
    help: "the AWS region (else `AWS_REGION`, or the profile's)",
    isConnection: true,
  },
  "queues.endpoint": {
    parse: parseHttpUrl,
    help: "the service's URL, where it is not the region's own",
    isAddress: true,
  },
} as const satisfies SourceSettings;

export type SqsSource = SourceWith<typeof settings>;
