export interface Flags {
  repo: string;
  issue: string;
  model?: string;
  maxTurns?: string;
  session?: string;
  json?: boolean;
}
