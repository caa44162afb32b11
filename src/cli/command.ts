import type { ArgumentsCamelCase, Argv, CommandModule } from "yargs";

interface Command<Flags> {
  readonly command: string;
  readonly describe: string;
  builder(yargs: Argv): Argv<Flags>;
  handler(flags: ArgumentsCamelCase<Flags>): void | Promise<void>;
}

/** Gives the handler the types of the flags that the builder declares. */
export function defineCommand<Flags>(command: Command<Flags>): CommandModule {
  // yargs calls the handler with what the builder declared, so nothing outside needs to know the flags.
  return command as unknown as CommandModule;
}
