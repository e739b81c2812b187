import type { Log } from '../log.ts';

/** For a command whose lines are its result. */
export const CONSOLE_LOG: Log = {
  info: (line) => console.log(line),
  warn: (line) => console.error(`warning: ${line}`),
};
