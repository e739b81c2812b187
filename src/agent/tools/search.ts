import { join } from 'node:path';
import * as z from 'zod';
import type { CommandResult } from '../../box/box.ts';
import { REDACTED } from '../../text/secrets.ts';
import { KEY_EDGE } from '../../text/token-shapes.ts';
import { defineTool, type Tool, ToolFailure } from '../tool.ts';
import { cutLine, isBinary, linesOf, MAX_READ_BYTES, NUL_SIGN } from './file-text.ts';
import { fromWorkspace, type Workspace } from './workspace.ts';

const LIMITS = { timeoutMs: 60_000, maxOutputBytes: 100_000, mergeOutput: true };
const NO_MATCH = 1;
/** git says this of a source file with one NUL too, and of a lock file that .gitattributes keeps out of diffs. */
const BINARY_MATCH = /^Binary file (.+) matches$/gm;
const MAX_REREAD = 20;
/** A hit that is one word of base64, as each line of a private key is. */
const ONE_WORD_HIT = /^(.+?):(\d+):[^\w\n]{0,40}[A-Za-z\d+/]+(?:\\[rn]|[^\w\n]){0,10}$/gm;

type Grep = (...args: string[]) => Promise<CommandResult>;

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
      const grep: Grep = (...args) => {
        const argv = ['git', '-c', 'core.quotePath=false', 'grep', '--untracked', '--no-color', '-nE', ...args];
        const command = { argv, env: { LANGUAGE: 'en' }, admitted: true, origin: 'tool' } as const;
        return workspace.box.run(command, { ...LIMITS, signal });
      };
      const { status, stdout } = await grep('-e', pattern, '--', path);
      let found = stdout;
      for (const [line, file = ''] of [...stdout.matchAll(BINARY_MATCH)].slice(0, MAX_REREAD)) {
        const content = await read(workspace, file);
        if (!content || isBinary(content)) continue;
        const lines = (await grep('-e', pattern, '--text', '--', `:(literal)${file}`)).stdout.trimEnd();
        found = found.replace(line, () => lines.replaceAll('\0', NUL_SIGN));
      }
      found = workspace.secrets.redact(await withoutKeys(workspace, found, grep, path));
      const output = fromWorkspace(workspace, found.trimEnd().split('\n').map(cutLine).join('\n') || '[no match]');
      if (status > NO_MATCH) throw new ToolFailure(output);
      return output;
    },
  });
}

/** Only the whole file shows that a line belongs to a private key. */
async function withoutKeys(workspace: Workspace, hits: string, grep: Grep, path: string): Promise<string> {
  const suspects = new Set(hits.matchAll(ONE_WORD_HIT).map(([, file]) => file));
  if (suspects.size === 0) return hits;
  const withKeys = (await grep('-e', KEY_EDGE, '--files-with-matches', '--', path)).stdout.split('\n');
  const files = new Map<string, (string | null)[]>();
  for (const file of withKeys.filter((name) => suspects.has(name))) {
    const content = await read(workspace, file);
    files.set(file, content ? linesOf(content, workspace.secrets) : []);
  }
  return hits.replace(ONE_WORD_HIT, (hit, file: string, number: string) => {
    const lines = files.get(file);
    return lines ? `${file}:${number}:${lines[Number(number) - 1] ?? REDACTED}` : hit;
  });
}

function read({ box, path }: Workspace, file: string): Promise<Buffer | null> {
  return box.readFile(join(path, file), MAX_READ_BYTES).catch(() => null);
}
