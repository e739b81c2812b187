import { messageOf, statusOf } from '../../errors.ts';
import type { Tool } from '../tool.ts';
import { failedChecksTool } from './github/checks.ts';
import { diffTool } from './github/diff.ts';
import { discussionTools } from './github/discussions.ts';
import { itemTools } from './github/items.ts';
import { releaseTools } from './github/releases.ts';
import type { Sources } from './github/sources.ts';

/** The tools that read GitHub. Every agent has all of them. */
export function readTools(sources: Sources): Tool[] {
  const tools = [
    ...itemTools(sources),
    ...discussionTools(sources),
    diffTool(sources),
    failedChecksTool(sources),
    ...releaseTools(sources),
  ];
  return tools.map((tool) => ({
    ...tool,
    readOnly: true,
    run: (input, signal) => tool.run(input, signal).catch(explain),
  }));
}

function explain(error: unknown): never {
  const status = statusOf(error);
  throw status === undefined ? error : new Error(`GitHub answered ${status}: ${messageOf(error)}`);
}
