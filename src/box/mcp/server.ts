import type { Route } from '../gateway/routes.ts';

/** One `[mcp.*]` table. */
export type McpServer = {
  name: string;
  /** Pins the server's tools. A server without one is not offered to the agent. */
  digest: string | undefined;
} & (
  | { type: 'stdio'; command: readonly string[]; env: Readonly<Record<string, string>> }
  | { type: 'http'; url: string; route: Route | undefined }
);
