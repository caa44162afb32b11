import { inject } from "vitest";
import { freshSchema } from "./postgres.js";

/** The one server that all files of a run share. A test that stops or reconfigures a server starts its own. */
export const sharedPostgresUrl = (): string => inject("postgresUrl");
export const sharedPostgresSchema = () => freshSchema(sharedPostgresUrl());
