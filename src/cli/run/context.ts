import type { Environment } from '../../environment.ts';
import type { Log } from '../../log.ts';
import type { Secrets } from '../../text/secrets.ts';

export interface RunFlags {
  repo: string;
  issue?: string;
  branch?: string;
  base?: string;
  model?: string;
  effort?: string;
  maxTurns?: string;
  contextTokens?: string;
  session?: string;
  json?: boolean;
}

export interface LocalContext {
  host: Environment;
  serverUrl: string;
  secrets: Secrets;
  log: Log;
}
