/** A process's variables. Only entry points read `process.env`; they pass this on to what needs it. */
export type Environment = Readonly<Record<string, string | undefined>>;
