import * as z from 'zod';
import { defineTool, type Tool, ToolFailure } from '../tool.ts';
import { fromWorkspace, type Workspace } from './workspace.ts';

const LIMITS = { timeoutMs: 60_000, maxOutputBytes: 100_000, mergeOutput: true };
const NO_MATCH = 1;

/** A sub-agent has no shell, and would otherwise have to open files one by one. */
export function searchTool(workspace: Workspace): Tool {
  return defineTool({
    name: 'search_files',
    description: "Find the lines that match an extended regular expression, in the repository's unignored files.",
    schema: z.object({
      pattern: z.string().min(1),
      path: z.string().min(1).optional().describe('A folder or a glob.'),
    }),
    readOnly: true,
    async run({ pattern, path = '.' }, signal) {
      const argv = ['git', 'grep', '--untracked', '--no-color', '-nIE', '-e', pattern, '--', path];
      const { status, stdout } = await workspace.box.run(
        { argv, admitted: true, origin: 'tool' },
        { ...LIMITS, signal },
      );
      const output = fromWorkspace(workspace, stdout.trimEnd() || '[no match]');
      if (status > NO_MATCH) throw new ToolFailure(output);
      return output;
    },
  });
}
