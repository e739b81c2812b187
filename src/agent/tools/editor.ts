import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import * as z from 'zod';
import { imageFormat } from '../../images/format.ts';
import { REDACTED, type Secrets } from '../../text/secrets.ts';
import { defineTool, type Tool, type ToolResult } from '../tool.ts';
import { isBinary, isUtf16, linesOf, MAX_READ_BYTES, NUL_SIGN, numbered } from './file-text.ts';
import { unmask } from './masked.ts';
import { insertAfter, replaceOnce, rewrite, type TextEdit } from './text-edits.ts';
import { fromWorkspace, type Workspace } from './workspace.ts';

const MAX_NAMES = 2000;
const CONTEXT_LINES = 2;

const EditorInput = z.looseObject({
  command: z.enum(['view', 'str_replace', 'create', 'insert']),
  path: z.string().min(1).describe("Absolute, or from the repository's root."),
  old_str: z.string().min(1).optional().describe('str_replace: text that occurs exactly once.'),
  new_str: z.string().optional().describe('str_replace and insert: the new text.'),
  file_text: z.string().optional().describe('create: the whole file.'),
  insert_line: z.number().int().nonnegative().optional().describe('insert: after this line; 0 for the top.'),
  view_range: z.array(z.number().int()).length(2).optional().describe('view: first and last line; -1 is the end.'),
});
type EditorInput = z.infer<z.ZodObject<typeof EditorInput.shape>>;

export function editorTool(workspace: Workspace): Tool {
  return defineTool({
    name: 'str_replace_based_edit_tool',
    description: "View a file, image or folder, create a file, or edit one. Edits keep the file's line endings.",
    schema: EditorInput,
    readOnly: true,
    changes: ({ command }) => command !== 'view',
    async run(input) {
      const path = posix.resolve(workspace.path, input.path);
      if (input.command === 'view') return await view(workspace, path, input);
      const done = await (input.command === 'create' ? create : change)(workspace, path, input);
      const repoPath = posix.relative(workspace.path, path);
      const refusal = repoPath.startsWith('../') ? null : workspace.edited(repoPath);
      return fromWorkspace(
        workspace,
        refusal ? `${done}\nA commit with this change will not be pushed: ${refusal}` : done,
      );
    },
  });
}

async function view(workspace: Workspace, path: string, input: EditorInput): Promise<ToolResult> {
  const { box } = workspace;
  const names = await box.list(path);
  if (names) {
    const rest = names.length > MAX_NAMES ? [`[${names.length - MAX_NAMES} more]`] : [];
    return fromWorkspace(workspace, [...names.toSorted().slice(0, MAX_NAMES), ...rest].join('\n') || '[empty folder]');
  }
  const content = await box.readFile(path, MAX_READ_BYTES);
  if (!imageFormat(content) || isUtf8(content))
    return fromWorkspace(workspace, page(content, input, workspace.secrets));
  const [caption = ''] = [fromWorkspace(workspace, input.path)].flat();
  return [`[image file of ${content.length} bytes]`, { caption, bytes: () => content }];
}

function page(content: Buffer, { view_range = [] }: EditorInput, secrets: Secrets): string {
  if (isBinary(content)) return `[${isUtf16(content) ? 'UTF-16' : 'binary'} file of ${content.length} bytes]`;
  const lines = linesOf(content, secrets);
  if (lines.length === 0) return '[empty file]';
  const [first = 1, end = -1] = view_range;
  const last = end === -1 ? lines.length : Math.min(end, lines.length);
  if (first < 1 || first > last) throw new Error(`view_range must lie within the file's lines, 1 to ${lines.length}.`);
  const shown = numbered(lines, first, last);
  return isUtf8(content) ? shown : `[Not UTF-8: \uFFFD stands for bytes that cannot be read.]\n${shown}`;
}

async function create({ box, secrets }: Workspace, path: string, input: EditorInput): Promise<string> {
  const given = needed(input, 'file_text');
  const file = await box.readFile(path, MAX_READ_BYTES).catch(() => Buffer.alloc(0));
  checkIsText(file, input);
  const text = unmask(file, Buffer.from(withNuls(file, given)), secrets);
  const content = rewrite(file, text.toString(), given.includes('\r\n'));
  await box.writeFile(path, content);
  return content.equals(text)
    ? `Wrote ${input.path}.`
    : `Wrote ${input.path}, keeping what a view does not show, such as its line endings. The shell can change that.`;
}

async function change({ box, secrets }: Workspace, path: string, input: EditorInput): Promise<string> {
  const file = await box.readFile(path, MAX_READ_BYTES);
  checkIsText(file, input);
  const quotesMark = input.old_str?.includes(REDACTED) && isUtf8(file);
  const { content, range } = edit(quotesMark ? Buffer.from(secrets.redact(file.toString())) : file, input);
  await box.writeFile(path, quotesMark ? unmask(file, content, secrets) : content);
  const lines = linesOf(content, secrets);
  const shown = numbered(
    lines,
    Math.max(range[0] - CONTEXT_LINES, 1),
    Math.min(range[1] + CONTEXT_LINES, lines.length),
  );
  return `Edited ${input.path}:\n${shown}`;
}

function edit(file: Buffer, input: EditorInput): TextEdit {
  if (input.command === 'insert') {
    return insertAfter(file, needed(input, 'insert_line'), withNuls(file, needed(input, 'new_str')));
  }
  // No new_str means a deletion, unless the new text seems to have come under another name.
  const { command, path, old_str, ...others } = input;
  const isMisnamed = Object.values(others).some((value) => typeof value === 'string' && value);
  const text = isMisnamed ? needed(input, 'new_str') : '';
  return replaceOnce(file, withNuls(file, needed(input, 'old_str')), withNuls(file, text));
}

function withNuls(file: Buffer, text: string): string {
  return file.includes(0) && !file.includes(NUL_SIGN) ? text.replaceAll(NUL_SIGN, '\0') : text;
}

function checkIsText(file: Buffer, { path }: EditorInput): void {
  if (!isBinary(file)) return;
  const advice = isUtf16(file)
    ? 'is UTF-16. Edit it in the shell, with iconv'
    : 'is binary. To replace it, remove it first';
  throw new Error(`Nothing was written. ${path} ${advice}.`);
}

function needed<Name extends keyof EditorInput>(input: EditorInput, name: Name): NonNullable<EditorInput[Name]> {
  const value = input[name];
  if (value === undefined) throw new Error(`The ${input.command} command needs ${name}.`);
  return value;
}
